"""Training the line recogniser."""
