"""Drawn training images."""
