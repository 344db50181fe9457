"""The formats of log that we read, a file each."""

from forge_assets.agents.formats import claude, codex, firehose

FORMATS = (claude.FORMAT, codex.FORMAT, firehose.FORMAT)
