"""Agent transcripts. Internal."""
