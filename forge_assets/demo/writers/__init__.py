"""A writer for each kind of record. The history goes first, as the others cite its shas."""
