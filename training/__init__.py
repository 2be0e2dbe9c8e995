"""Train the weights that ship with hardwon."""
