"""Recipes that remake every shipped model. Needs the `train` extra."""
