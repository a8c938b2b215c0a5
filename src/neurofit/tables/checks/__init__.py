"""What in a table would make a model lie."""
