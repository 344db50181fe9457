"""Search, conflicts and consolidation of knowledge. Internal."""
