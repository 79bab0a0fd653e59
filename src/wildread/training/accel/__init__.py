"""Faster ways to take the same training step."""
