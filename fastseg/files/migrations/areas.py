"""Upgrading a saved area classifier."""

from typing import Any


def to_version_2(fields: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had only the numbered scales, which need no network."""
    return {"network": None} | fields
