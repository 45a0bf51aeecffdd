"""Inspecting what never repeats exactly: cloth, wood, castings."""
