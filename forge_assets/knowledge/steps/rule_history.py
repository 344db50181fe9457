"""When each rule came and went, from the versions of the instruction files in git."""

from datetime import datetime
from functools import cache
from itertools import takewhile

from forge_assets.code.git_log import FileChange, Repository
from forge_assets.code.history import History
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.instruction_files import home_of
from forge_assets.knowledge.sources.rows import MAX_BYTES, Document, Passage
from forge_assets.knowledge.sources.scopes import front_matter, scope_of
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.table import Row
from forge_assets.model.text import decode


class RuleChange(Row):
    """The rules that one commit added to one file, and the keys of those that it took out."""

    table = "rule_changes"
    sha: str
    path: str
    at: datetime
    scope: list[str]
    added: list[Passage]
    removed: list[str]


@step(writes=(RuleChange,), adds=(Notice,), group="ingest")
def rule_changes(
    history: History, documents: list[Document], known: list[RuleChange], repository: Repository
) -> Rows:
    current = {document.source for document in documents if document.origin == "instructions"}

    @cache
    def holds_rules(path: str) -> bool:
        return (path in current or home_of(path) is not None) and "\n" not in path

    changes = {
        (commit.sha, change.path): change
        for commit in history.commits
        for change in commit.changes
        if holds_rules(change.path) or holds_rules(change.old_path or "")
    }
    found = {(row.sha, row.path): row for row in known}
    sides = {key: _blobs(key[0], change) for key, change in changes.items() if key not in found}
    lookups, blobs = repository.lookups(), [b for pair in sides.values() for b in pair if b]
    texts = {"": b""} | lookups.blobs(blobs, MAX_BYTES)
    parsed: dict[bytes, dict[str, Passage]] = {b"": {}}

    def rules(blob: str, path: str) -> dict[str, Passage]:
        content = texts.get(blob, b"") if holds_rules(path) else b""
        if content not in parsed:
            parsed[content] = _rules_in(path, decode(content))
        return parsed[content]

    for (sha, path), (before, after) in sides.items():
        change, at = changes[sha, path], history.by_sha[sha].authored_at
        old, new = rules(before, change.old_path or path), rules(after, path)
        if before in texts and after in texts:  # a partial clone may lack them for now
            scope = scope_of(path, front_matter(decode(texts.get(after, b""))))
            added = [rule for key, rule in new.items() if key not in old]
            removed = sorted(old.keys() - new.keys())
            found[sha, path] = RuleChange(sha, path, at, scope, added, removed)
    yield from lookups.notices("The history of some rules could not be read")
    yield from (found[key] for key in changes if key in found)


def _rules_in(path: str, text: str) -> dict[str, Passage]:
    from forge_assets.knowledge.sources.instructions import read_instructions

    rules = takewhile(lambda passage: passage.type == "Constraint", read_instructions(text, path))
    return {rule.key: rule for rule in rules}


def _blobs(sha: str, change: FileChange) -> tuple[str, str]:
    """The file before and after, or "" where there is none."""
    before = "" if change.status == "A" else f"{sha}^:./{change.old_path or change.path}"
    return before, "" if change.status == "D" else f"{sha}:./{change.path}"
