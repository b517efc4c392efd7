"""From a request to delivered files."""
