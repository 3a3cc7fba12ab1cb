"""The Python interface. Whatever a command does, one call here does."""
