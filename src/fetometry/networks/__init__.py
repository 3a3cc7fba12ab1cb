"""The bundled networks: their weights, their canvas, and their looks at a picture."""
