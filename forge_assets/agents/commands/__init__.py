"""What a shell command ran, what it said, and how it ended."""
