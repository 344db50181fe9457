"""Picks a transcript's reader, and keeps only the sessions that belong to the project."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.formats.claude import read_claude
from forge_assets.agents.formats.codex import read_codex
from forge_assets.agents.formats.firehose import read_firehose
from forge_assets.agents.formats.lines import raw_lines
from forge_assets.agents.records import TranscriptRow
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import resolved

_CWD = re.compile(rb'"cwd": ?("(?:[^"\\]|\\.){1,2000}")')


def working_folders(path: Path) -> Iterator[str]:
    """Each folder that a transcript ran in, found without decoding its lines."""
    seen = set()
    for line in raw_lines(path / "prompts.jsonl" if path.is_dir() else path):
        if line and (found := _CWD.search(line)) and found[1] not in seen:
            seen.add(found[1])
            with suppress(ValueError):
                yield json.loads(found[1])


def read_transcript(
    file: SourceFile, folder: Path, checkouts: Checkouts, everything: bool
) -> list[TranscriptRow]:
    if file.path.is_symlink() and not resolved(file.path).is_relative_to(resolved(folder)):
        raise BadRecordError("it links out of its transcript folder, so it is not read")
    if file.path.is_dir():
        transcript = read_firehose(file)
        for session in transcript.sessions.values():
            session.checkout = checkouts.root_of(session.cwd) if session.cwd else None
        taken = {key for key, s in transcript.sessions.items() if s.checkout or everything}
        return [row for row in transcript.rows() if row.session_id in taken]
    # With --all, the first folder is enough, which spares a pass over other projects' files.
    folders = islice(working_folders(file.path), 1 if everything else None)
    checkout = next(filter(None, map(checkouts.root_of, folders)), None)
    if checkout is None and not everything:
        return []
    transcript = read_codex(file, folder) if _is_codex(file.path) else read_claude(file)
    for session in transcript.sessions.values():
        session.checkout = checkout
    return list(transcript.rows())


def _is_codex(path: Path) -> bool:
    if path.name.lower().startswith("rollout-"):
        return True
    return any(line and b'"session_meta"' in line[:200] for line in islice(raw_lines(path), 1))
