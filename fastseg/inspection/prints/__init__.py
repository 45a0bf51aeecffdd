"""Inspecting a picture that repeats exactly."""
