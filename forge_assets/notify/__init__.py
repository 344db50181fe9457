"""Slack delivery. Internal."""
