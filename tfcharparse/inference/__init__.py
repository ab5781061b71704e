"""The decode, the signatures around it, and `Parser`."""
