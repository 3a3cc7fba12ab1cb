"""What can be measured: the catalogue of views, structures and measures, and their calipers."""
