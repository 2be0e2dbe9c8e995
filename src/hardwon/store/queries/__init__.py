"""Work across tables: listings, figures, erasure, retention and transfer."""
