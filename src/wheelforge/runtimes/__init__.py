"""Recipes, their variants, and the models that they read."""
