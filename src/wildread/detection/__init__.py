"""The detection stage: from a photo to its text regions."""
