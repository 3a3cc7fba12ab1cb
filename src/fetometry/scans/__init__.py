"""Files in; pixels and scale out."""
