"""Pixel clustering (Merzougui, Nasri and Bouali): features, search and class count."""
