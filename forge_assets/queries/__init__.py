"""Canned queries, traversal and SQL. Internal."""
