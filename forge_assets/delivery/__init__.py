"""Plan Forge and the open log format. Internal."""
