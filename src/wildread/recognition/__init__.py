"""The recognition stage: from crops to their readings."""
