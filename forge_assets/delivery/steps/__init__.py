"""From archived logs to phases, slices, runs, bugs and incidents."""
