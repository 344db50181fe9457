"""From records and plans to statements, and what is in force."""
