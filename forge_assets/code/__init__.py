"""Git: commits and files. Internal."""
