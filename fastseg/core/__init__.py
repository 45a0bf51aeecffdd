"""Argument checks, workers and bands."""
