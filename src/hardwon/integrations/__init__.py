"""The learning loop inside other libraries. Each module imports only the library that it is named after."""
