"""The handles over HTTP. Each is a subclass of the local one, so mypy holds it to the same calls and signatures."""
