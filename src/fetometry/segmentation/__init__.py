"""Pixels in; marginals, mask and view out."""
