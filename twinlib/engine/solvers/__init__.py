"""The solvers. ``routes.py`` has the table that chooses among them."""
