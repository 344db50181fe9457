"""The commands and paths that instructions, skills, command files and hooks have ever given."""

import re
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Annotated

from forge_assets.code.git_log import SOURCE
from forge_assets.code.history import History
from forge_assets.code.lookups import Lookups
from forge_assets.code.tables import Commit
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.documents import is_ours
from forge_assets.knowledge.sources.instruction_files import home_of
from forge_assets.knowledge.sources.rows import MAX_BYTES
from forge_assets.knowledge.tables import Guide, Prescription
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.table import Row
from forge_assets.model.text import decode
from forge_assets.text.known_secrets import secrets_of
from forge_assets.text.masking import preview

_SKILL_OR_HOOK = (
    r"(?:^|/)(?:\.\w+/(?:skills|commands?|prompts|agents?|hooks|workflows(?=/.*md$))/.*\.(?:md|toml|json|sh)"
    r"|\.\w+/(?:settings|hooks)\.json|\.(?:husky|githooks)/[\w-]+|\.?lefthook\.ya?ml"
    r"|\.pre-commit-config\.ya?ml)$"
)
_DESCRIPTION = r"(?m)^description ?[:=] *(.+)"
_HAS_COMMAND = r"""`[^`]|\w/\w|^(?:\$ )?[a-z./][\w./-]* +\S|"command":|\b(?:run|entry):"""


class GuideChange(Row):
    """A commit that changed a file which tells agents what to run."""

    table = "guide_changes"
    sha: str
    path: str
    old_path: str | None
    at: datetime
    is_deleted: bool


@step(writes=(GuideChange,), group="ingest")
def guide_changes(history: History) -> Rows:
    """Kept apart, so that the files are read again only when one of them changes."""

    @cache
    def is_guide(path: str) -> bool:
        is_script = bool(re.search(_SKILL_OR_HOOK, path)) and is_ours(path)
        return "\n" not in path and (is_script or home_of(path) is not None)

    for commit in history.commits:
        for change in (change for change in commit.changes if is_guide(change.path)):
            old, at = change.old_path if change.status == "R" else None, commit.authored_at
            yield GuideChange(commit.sha, change.path, old, at, change.status == "D")


class GuideGap(Row):
    """There is one while git lacks some version of those files."""

    table = "guide_gaps"
    reason: str


def _git_while_lacking(gaps: list[GuideGap], git: Annotated[list[ReadFile], SOURCE]) -> object:
    """A fetch may fill a gap. With none, nothing else that happens in git matters."""
    return repr(git) if gaps else None


@step(
    publishes=(Guide, Prescription),
    writes=(GuideGap,),
    adds=(Notice,),
    sees=_git_while_lacking,
    group="ingest",
)
def prescriptions(changes: list[GuideChange], root: Path) -> Rows:
    lookups, shown = Lookups(root), cache(_shown)
    texts = lookups.blobs([f"{c.sha}:./{c.path}" for c in changes if not c.is_deleted], MAX_BYTES)
    yield from _guides(changes, texts)
    files: dict[str, dict[str, Prescription]] = {}
    for change in changes:
        content = b"" if change.is_deleted else texts.get(f"{change.sha}:./{change.path}")
        if content is None:  # a partial clone may lack it
            continue
        earlier = files.pop(change.old_path or change.path, {})
        rows = files[change.path] = earlier | files.get(change.path, {})
        document = decode(content)
        lines = reversed([*enumerate(secrets_of(document).mask(document).split("\n"), 1)])
        numbers = {text: number for number, line in lines if (text := shown(line))}
        commit_id = Commit.id_of(change.sha)
        for text, row in rows.items():
            if text not in numbers and not row.removed_by:
                row.removed_at, row.removed_by = change.at, commit_id
        # A line that seems to go and come back was only missing from another branch.
        for text, number in numbers.items():
            first = rows.get(text)
            added = (first.commit_id, first.occurred_at) if first else (commit_id, change.at)
            rows[text] = Prescription(change.path, text, number, *added)
    yield from lookups.notices("The history of some instructions could not be read")
    yield from (GuideGap(error.explained) for error in lookups.errors[:1])
    latest = {(row.path, row.text): row for rows in files.values() for row in rows.values()}
    yield from latest.values()


def _guides(changes: list[GuideChange], texts: dict[str, bytes]) -> Rows:
    added: dict[str, datetime] = {}
    for change in changes:
        at = added.pop(change.old_path or change.path, change.at)
        added |= {} if change.is_deleted else {change.path: at}
    latest = {change.path: change.sha for change in changes}
    for path, at in added.items():
        described = re.search(_DESCRIPTION, decode(texts.get(f"{latest[path]}:./{path}", b"")))
        yield Guide(path, at, preview(described[1].strip("'\"\r"), 200) if described else None)


def _shown(line: str) -> str:
    return preview(line.strip(), 300) if re.search(_HAS_COMMAND, line.strip()) else ""
