"""Rules, decisions and lessons: their readers, tables, search and conflicts."""
