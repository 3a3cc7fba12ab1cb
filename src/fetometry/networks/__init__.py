"""The bundled networks: their weights, their canvas, and their predictions on a picture."""
