"""Masks a secret that one of a session's logs shows in its other logs too, such as a subagent's.

The values are never stored, so a log that has some is read again to learn them.
"""

from contextlib import suppress
from dataclasses import replace

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord
from forge_assets.engine.copies import mask_copies
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.store.database import literal, run
from forge_assets.store.tables import WITHDRAWN, TableStore, encode_by_table
from forge_assets.text.known_secrets import KnownSecrets, with_texts

_FAMILIES = """
SELECT list(DISTINCT session_id), list(DISTINCT source), list(source) FILTER (has_secrets)
FROM {} GROUP BY coalesce(parent_id, session_id)
HAVING bool_or(has_secrets) AND count(DISTINCT source) > 1
"""


def spread_secrets(archive: TableStore, read: list[SourceFile], files: list[SourceFile]) -> None:
    archive.commit()
    fresh, listed = {file.name: file for file in read}, {file.name: file for file in files}
    known: dict[str, KnownSecrets] = {}
    for sessions, sources, telling in run(_FAMILIES.format(archive.relation(SessionRecord))):
        if not fresh.keys().isdisjoint(sources):
            logs = [fresh.get(name) or _reread(listed[name]) for name in {*telling} & {*listed}]
            values = {v for log in logs for key in sessions for v in log.secrets.get(key, ())}
            known |= dict.fromkeys(sessions, KnownSecrets(values))
    theirs = f"session_id IN ({', '.join(map(literal, known))})"
    for table in (SessionRecord, PromptRecord, CallRecord) if known else ():
        rows = archive.select(table, theirs)
        pairs = ((row, with_texts(row, known[row.session_id].mask)) for row in rows)
        archive.add(encode_by_table(new for old, new in pairs if new != old))
    if values := {value for file in read for found in file.secrets.values() for value in found}:
        mask_copies(read[0].workspace, KnownSecrets(values).mask)
        archive.notes[WITHDRAWN] = archive.manifest.mark


def _reread(file: SourceFile) -> SourceFile:
    again = replace(file, cursor=None, rejects=[], notices=[], secrets={})
    with suppress(OSError, BadRecordError):
        again.read(again)
    return again
