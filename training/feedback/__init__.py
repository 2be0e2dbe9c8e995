"""Train the feedback reader."""
