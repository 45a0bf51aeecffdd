"""Compiled code for surfaces."""
