"""Shares: masked transcript rows in a folder that a team syncs."""
