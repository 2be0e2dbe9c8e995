"""Handles for the server alone. Each is given its scope when it is made. They are no part of the public interface."""
