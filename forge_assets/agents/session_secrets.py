"""Masks a secret that one of a session's logs shows in its other logs too, such as a subagent's.

The values are never stored, so a log that has some is read again to learn them.
"""

from contextlib import suppress
from dataclasses import replace

from forge_assets.agents.records import CallRecord, PromptRecord, SessionRecord
from forge_assets.engine.copies import mask_copies
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.store.database import literal, run
from forge_assets.store.shards import connected
from forge_assets.store.tables import WITHDRAWN, TableStore, encode_by_table
from forge_assets.text.known_secrets import KnownSecrets, with_texts

# A resumed session repeats another's prompts, and a subagent's names its parent.
_KIN = """
SELECT list(DISTINCT session_id) FROM (
    SELECT session_id, id AS tie FROM {prompts}
    UNION ALL SELECT session_id, coalesce(parent_id, session_id) FROM {sessions}
) GROUP BY tie HAVING count(*) > 1
"""


def spread_secrets(
    archive: TableStore, shards: set[str], read: list[SourceFile], files: list[SourceFile]
) -> None:
    """`shards` are those that reading has changed. Kindred sessions share one."""
    fresh, listed = {file.name: file for file in read}, {file.name: file for file in files}
    sessions, prompts = (archive.relation(table, shards) for table in (SessionRecord, PromptRecord))
    logs = run(f"SELECT session_id, source, has_secrets FROM {sessions}")
    is_due = any(has_secrets for *_, has_secrets in logs)
    kin = run(_KIN.format(sessions=sessions, prompts=prompts)) if is_due else []
    known: dict[str, KnownSecrets] = {}
    for family in connected(members for (members,) in kin):
        sources = {source: has_secrets for key, source, has_secrets in logs if key in family}
        telling = [name for name in sources if sources[name] and name in listed]
        if telling and not fresh.keys().isdisjoint(sources):
            told = [fresh.get(name) or _reread(listed[name]) for name in telling]
            values = {v for log in told for key in family for v in log.secrets.get(key, ())}
            known |= dict.fromkeys(family, KnownSecrets(values))
    theirs = f"session_id IN ({', '.join(map(literal, known))})"
    for table in (SessionRecord, PromptRecord, CallRecord) if known else ():
        rows = archive.select(table, theirs)
        pairs = ((row, with_texts(row, known[row.session_id].mask)) for row in rows)
        archive.add(encode_by_table(new for old, new in pairs if new != with_texts(old, str)))
    if values := {value for file in read for found in file.secrets.values() for value in found}:
        mask_copies(read[0].workspace, KnownSecrets(values).mask)
        archive.notes[WITHDRAWN] = archive.manifest.mark


def _reread(file: SourceFile) -> SourceFile:
    again = replace(file, cursor=None, rejects=[], notices=[], secrets={})
    with suppress(OSError, BadRecordError):
        again.read(again)
    return again
