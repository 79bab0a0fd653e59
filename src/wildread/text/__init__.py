"""Alphabets, search and constraints."""
