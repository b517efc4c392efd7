"""Whether a file loads, gives right answers, and how fast it runs."""
