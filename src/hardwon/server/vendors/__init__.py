"""The routes that Dakera's and Papr's clients speak."""
