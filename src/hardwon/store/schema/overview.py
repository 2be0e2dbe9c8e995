"""Tables: overview."""
