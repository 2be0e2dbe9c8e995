"""Tables: indexes."""
