"""Verdicts on prints and parts."""
