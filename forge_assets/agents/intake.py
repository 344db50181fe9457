"""What the archive must tell the readers, and learn, before any log is read."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from forge_assets.agents.bookmarks import Bookmark
from forge_assets.agents.checkouts import Checkouts, Known
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.formats.lines import raw_lines
from forge_assets.agents.identity import own_identity
from forge_assets.agents.records import SHARDED, KnownCheckout, SessionRecord, Tenure
from forge_assets.agents.repositories import changed_tenures
from forge_assets.agents.sharing.withdrawal import Shares
from forge_assets.engine.source import BadRecordError, ReadFile, SourceFile
from forge_assets.model.table import merged_by_key
from forge_assets.store.database import literal, run
from forge_assets.store.personal import GIT
from forge_assets.store.tables import TableStore, encode_by_table


def prepare(archive: TableStore, files: list[SourceFile], last: dict[str, ReadFile]) -> set[str]:
    """Returns the logs to read again: those that moved, or that ran in a new checkout."""
    workspace, listed = files[0].workspace, files[0].context.local
    personal = files[0].context.personal
    stored = run(f"SELECT root, is_glob FROM {archive.relation(KnownCheckout)}")
    present = [(root, False) for root in listed]
    present += [(glob, True) for folder in personal.transcripts for glob in folder.checkouts]
    archive.add(encode_by_table(KnownCheckout(*row) for row in present if row not in stored))
    shares = Shares(archive, files)
    if relocated := shares.moved():
        _follow(archive, relocated)
        archive.commit()  # so that what is withdrawn next is not added back
    shares.withdraw(workspace)
    # A folder on a teammate's machine must not let in this machine's logs from a folder so named.
    sessions = run(
        "SELECT source, session_id, checkout, ended_at, other_repositories "
        f"FROM {archive.relation(SessionRecord)} "
        "WHERE is_shared IS NOT true AND NOT starts_with(source, ?)",
        GIT,
    )
    local = sorted({root for root, is_glob in [*stored, *present] if not is_glob})
    roots = sorted({*local, *(checkout for _, _, checkout, *_ in sessions if checkout)})
    last_seen = {
        root: at.replace(tzinfo=UTC) for _, _, root, at, _ in sorted(sessions, key=itemgetter(3))
    }
    tenures = [*archive.read(Tenure, "")]
    changed = [*changed_tenures(tenures, workspace.root, listed, last_seen)]
    archive.add(encode_by_table(changed))
    tenures = merged_by_key(Tenure, [*reversed(changed), *tenures])
    others = {source: tops for source, *_, tops in sessions if tops}
    known = Known(roots, local, own_identity(workspace.root), personal, tenures, others)
    known = known._replace(withdrawn={**shares.withdrawn}, silent=shares.silent)
    for file in files:
        file.context = known
    ours = Checkouts(roots)
    passed_over = {name: read.cursor for name, read in last.items() if read.cursor}
    bookmarks = set(passed_over.values())
    joining = {text for text in bookmarks if any(map(ours.root_of, Bookmark.of(text).passed))}
    moved = _moved({(source, session) for source, session, *_ in sessions}, files, last)
    _follow(archive, moved)
    subfolders = tuple({f"{source.rpartition('/')[0]}/" for source in relocated.values()})
    again = {file.name for file in files if file.name.startswith(subfolders)} | {*moved.values()}
    return again | {name for name in passed_over if passed_over[name] in joining}


def _moved(
    sessions: set[tuple[str, str]], files: list[SourceFile], last: dict[str, ReadFile]
) -> dict[str, str]:
    """The new name of each log that has gone, if a file of the same name holds its session."""
    by_name, listed = defaultdict(list), {file.name for file in files}
    moved: dict[str, str] = {}
    for file in (file for file in files if not file.name.startswith(GIT)):
        by_name[_last_part(file.name)].append(file)
    for source, session in sorted(pair for pair in sessions if pair[0] not in listed):
        for file in by_name.get(_last_part(source), ()):
            is_unread = file.name not in last
            if (file.name, session) in sessions or (is_unread and _has_session(file.path, session)):
                moved.setdefault(source, file.name)
    return moved


def _last_part(name: str) -> str:
    """Some agents give every log one name, in a folder that is named after the session."""
    *folders, last = name.removesuffix(".zst").split("/")
    is_shared = any(last == form.log_name for form in FORMATS)
    return f"{folders[-1]}/{last}" if is_shared and folders else last


def _has_session(log: Path, session: str) -> bool:
    with suppress(OSError, BadRecordError):
        parts = sorted(log.glob("*.jsonl")) if log.is_dir() else [log]
        lines = (line for part in parts for line in raw_lines(part))
        return session in log.name or any(line and session.encode() in line for line in lines)
    return False


def _follow(archive: TableStore, moved: dict[str, str]) -> None:
    """Cite the new place in the old rows. The rows that are read from there then replace them."""
    cited = f"source IN ({', '.join(map(literal, moved))})"
    for table in SHARDED if moved else ():
        rows = (
            replace(row, id=row.id.replace(row.source, moved[row.source]), source=moved[row.source])
            for row in archive.select(table, cited)
        )
        archive.add(encode_by_table(rows))
        archive.discard(table, cited)
