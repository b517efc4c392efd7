"""Steps, their keys, the cache, and running them."""
