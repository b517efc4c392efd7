"""Write a bundle's files, and put them into the output folder."""
