"""Brings the transcript rows of earlier releases up to date.

The first gave some prompts and responses other ids. Such a row goes once its line is read again,
which may be long after the upgrade, or never. A teammate's share may bring such rows too.
"""

from msgspec.structs import replace

from forge_assets.agents.bookmarks import Bookmark
from forge_assets.agents.records import (
    CallRecord,
    PromptAlias,
    PromptRecord,
    UnknownLines,
    UsageRecord,
)
from forge_assets.engine.source import SourceFile
from forge_assets.store.database import run
from forge_assets.store.personal import is_among
from forge_assets.store.tables import TableStore, encode_by_table

_SHELLS = ("Bash", "PowerShell", "exec_command", "shell", "shell_command")
# Only the first release's responses have no tier.
_OLD_RESPONSES = """
SELECT id || source FROM {rows} o WHERE tier IS NULL AND EXISTS (
    FROM {rows} n WHERE n.tier NOT NULL AND n."at" = o."at"
        AND split_part(n.id, ':', 1) = split_part(o.id, ':', 1)
)
"""
# An old id held a line's number, which can move, so the two are matched by their time.
_OLD_PROMPTS = """
SELECT o.id, o.session_id, o.source,
    arg_max(n.id, (n.text = o.text, n.former_id = o.id, n.id)) AS prompt_id
FROM {rows} o JOIN {rows} n USING (session_id, "at")
WHERE o.former_id IS NULL AND n.former_id NOT NULL GROUP BY ALL
"""
_LISTED = "id || source IN (SELECT unnest(?::VARCHAR[]))"


def migrate(archive: TableStore) -> None:
    archive.add(encode_by_table(map(with_shell, archive.select(CallRecord, "is_shell IS NULL"))))
    merge_old_rows(archive)


def with_shell(call: CallRecord) -> CallRecord:
    return replace(call, is_shell=call.tool in _SHELLS) if call.is_shell is None else call


def merge_old_rows(archive: TableStore, shards: set[str] | None = None) -> None:
    responses = run(_OLD_RESPONSES.format(rows=archive.relation(UsageRecord, shards)))
    aliases = [
        PromptAlias(*r)
        for r in run(_OLD_PROMPTS.format(rows=archive.relation(PromptRecord, shards)))
    ]
    if responses:
        archive.discard(UsageRecord, _LISTED, [key for (key,) in responses])
    if aliases:
        archive.discard(PromptRecord, _LISTED, [alias.id + alias.source for alias in aliases])
        archive.add(encode_by_table(aliases))


def drop_old_drift(archive: TableStore, read: list[SourceFile]) -> None:
    """An earlier reader may not have known a type of line. A database is read only in part."""
    if sources := run(f"SELECT DISTINCT source FROM {archive.relation(UnknownLines)}"):
        whole = {file.name for file in read if not Bookmark.of(file.cursor).marks}
        if stale := [source for (source,) in sources if is_among(source, whole)]:
            archive.discard(UnknownLines, "source IN (SELECT unnest(?::VARCHAR[]))", stale)
