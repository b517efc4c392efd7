"""Pinned downloads and users' trees, and the folders made from them."""
