"""Ingest, the steps' runner, checks and publishing. It knows no subject. Internal."""
