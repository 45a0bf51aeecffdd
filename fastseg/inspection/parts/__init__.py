"""Inspecting objects that have an outline."""
