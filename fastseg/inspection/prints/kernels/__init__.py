"""Compiled code only: no checks, files or policy."""
