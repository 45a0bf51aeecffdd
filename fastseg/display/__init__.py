"""Overlays, pages, the painter and the demo's products."""
