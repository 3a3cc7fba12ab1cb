"""Marginals in; calipers and intervals out."""
