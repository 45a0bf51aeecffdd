"""Compile options, caching and vector helpers, stated once."""
