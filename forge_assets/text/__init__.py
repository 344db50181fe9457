"""Reading text that people and programs wrote: prompts, shell, Markdown and secrets."""
