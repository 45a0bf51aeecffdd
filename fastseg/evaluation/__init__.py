"""How well an inspector does on good and flawed images."""
