"""The archive, snapshots, the lock and atomic writes. Internal."""
