"""`wildread pack`: a recipe with its data and fonts, in a folder of a given size, for a machine with no network."""
