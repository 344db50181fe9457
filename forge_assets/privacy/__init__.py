"""What is read, what leaves the machine, and what is forgotten."""
