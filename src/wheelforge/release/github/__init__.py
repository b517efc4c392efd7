"""Releases on GitHub, through its REST API."""
