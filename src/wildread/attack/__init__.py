"""Adversarial images: the small change to a crop that most misleads a reader. This needs torch."""
