"""What knows nothing of builds."""
