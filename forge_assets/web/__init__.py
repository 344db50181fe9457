"""The dashboard. Its routes are public; its code is not."""
