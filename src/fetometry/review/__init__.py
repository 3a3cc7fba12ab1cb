"""The local page for checking measurements and teaching new structures."""
