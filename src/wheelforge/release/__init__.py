"""Publish built files, and download them again."""
