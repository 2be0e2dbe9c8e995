"""Tables: experience."""
