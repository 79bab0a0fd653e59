"""Typed network configs, presets, model folders and the Hub. Nothing here needs torch."""
