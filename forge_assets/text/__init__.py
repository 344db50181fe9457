"""Reading text that people and programs wrote: shell commands, and the secrets to mask."""
