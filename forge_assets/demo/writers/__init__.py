"""A writer per kind of record. Each reads the story and changes nothing in it."""
