"""Presents a ref of checkpoints as source files: one for the ref, and one for each session."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from forge_assets.agents.entire.index import (
    FETCH_REFS,
    METADATA,
    Index,
    StoredSession,
    lacks_refs,
    load_index,
)
from forge_assets.agents.records import Checkpoint
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.table import Row
from forge_assets.model.text import plural
from forge_assets.store.files import digest_of
from forge_assets.store.git import GitError
from forge_assets.store.personal import ENTIRE_REF, TranscriptFolder


def stored_files(whole: SourceFile, folder: TranscriptFolder, ref: str) -> Iterator[SourceFile]:
    """`whole` stands for the ref. Only a session with a new blob has a new fingerprint."""
    try:
        index = load_index(whole.workspace, ref, folder.remote)
        unfetched = ref == ENTIRE_REF and lacks_refs(whole.workspace.root)
    except GitError as error:
        yield whole.another(whole.name, str(error), partial(_refuse, error.explained))
        return
    mark = digest_of([index.basis, index.missing, unfetched, whole.fingerprint])
    yield whole.another(whole.name, mark, partial(_checkpoints, index, ref, unfetched))
    gone = whole.context.personal.forgotten_sessions
    for key, session in sorted(index.sessions.items()):
        if "" in session.logs and key not in gone:
            mark = digest_of([session.logs, whole.fingerprint])
            file = whole.another(f"{whole.name}/{key}.log", mark, partial(_read, session, folder))
            yield replace(file, size=sum(log.size for log in session.logs.values()))


def _refuse(cause: str, _: SourceFile) -> list[Row]:
    raise BadRecordError(f"git cannot read it: {cause}")


def _checkpoints(index: Index, ref: str, unfetched: bool, file: SourceFile) -> Iterator[Row]:
    """Every session's checkpoints, even where its log is missing, as a share may bring that."""
    if unfetched:
        file.notice(f"Newer checkpoints have refs that this clone lacks. Run `{FETCH_REFS}`.")
    if not index.sessions:
        file.notice(
            f"It holds no checkpoints, or has gone. Fetch {ref}, or if it is on another remote "
            "now, run `transcripts add --from-git` again."
        )
    absent = sum("" not in session.logs for session in index.sessions.values())
    partial_logs = sum(session.lacks_blobs for session in index.sessions.values()) - absent
    counts = ((absent, "cannot be read"), (partial_logs, "may end early"))
    if losses := " and ".join(f"{plural(n, 'session')} {fate}" for n, fate in counts if n):
        file.notice(
            f"Some blobs are missing from this clone, so {losses}. If it is a partial clone, run "
            "`git fetch --refetch --no-filter`."
        )
    if index.unreadable:
        file.notice(f"No {METADATA} names the session of {plural(index.unreadable, 'log')}.")
    for key in index.sessions.keys() - file.context.personal.forgotten_sessions:
        yield from (Checkpoint(name, key, file.name) for name in index.sessions[key].checkpoints)


def _read(session: StoredSession, folder: TranscriptFolder, file: SourceFile) -> list[Row]:
    from forge_assets.agents.commands.facts import with_facts
    from forge_assets.agents.entire.reading import read_stored

    return with_facts(read_stored(file, session, folder))
