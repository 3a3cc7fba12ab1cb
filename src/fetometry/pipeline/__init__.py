"""Finding inputs, spreading them over workers, and filling a results folder."""
