"""Tables: dashboard."""
