"""From archived transcripts to sessions, calls, costs and their commits."""
