"""Images and models on disk."""
