"""A reader for each kind of log: a file in, rows and rejects out."""
