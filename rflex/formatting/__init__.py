"""R's text for numbers, vectors and tables, and the containers that print as R's do."""
