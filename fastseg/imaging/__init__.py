"""Regions, morphology, pyramids, depth and tints."""
