"""Train the reader of messages."""
