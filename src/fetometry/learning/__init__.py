"""Training and using a model, with all that goes beyond the paper: learned features and context."""
