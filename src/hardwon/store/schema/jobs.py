"""Tables: jobs."""
