"""Transcripts that Entire keeps in a repository, read straight from git."""
