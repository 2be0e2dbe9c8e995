"""The records of Papr's clients. In Papr nothing is shared between users."""
