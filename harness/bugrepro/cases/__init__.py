"""What a case is, and how it is read from disk."""
