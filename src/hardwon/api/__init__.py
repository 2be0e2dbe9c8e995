"""The handles that users call. They check arguments and delegate; the logic is in the layers below."""
