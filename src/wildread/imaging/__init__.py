"""Loading, geometry and the preprocessing that reading and training share."""
