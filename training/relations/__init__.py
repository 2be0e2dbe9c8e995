"""Train the model of how two rules or facts relate."""
