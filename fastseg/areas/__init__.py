"""Print areas (Bauer, Bodenhofer and Klement): the classifier and its tuning."""
