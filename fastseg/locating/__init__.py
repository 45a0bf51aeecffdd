"""Finding a product in a frame."""
