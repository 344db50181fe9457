"""How much the files that a session used look like the project's."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from forge_assets.agents.bookmarks import Likeness
from forge_assets.agents.checkouts import Checkouts, Known, ancestors
from forge_assets.agents.formats.format import Format
from forge_assets.agents.formats.lines import raw_lines
from forge_assets.agents.records import CallRecord, FileUse
from forge_assets.agents.repositories import (
    has_any_commit,
    made_at,
    shares_history,
    top_of,
    tracked_files,
)
from forge_assets.agents.transcript import Transcript
from forge_assets.engine.source import BadRecordError, SourceFile
from forge_assets.model.paths import composed, posix

_SAMPLED_EVENTS = 600
_IN_ANY_PROJECT = re.compile(r"(?:\..*|[^/.]*|[^/]*\.(?:md|json|toml|ya?ml|txt|lock|mod|sum|xml))")


def likeness(root: str, first_ops: Mapping[str, str], is_known: Callable[[str], bool]) -> Likeness:
    """`first_ops` has the first thing done to each path. A file that is new says nothing."""
    telling = [path for path in first_ops if not _IN_ANY_PROJECT.fullmatch(path)]
    known = {path for path in telling if is_known(path)}
    used = sum(path in known or first_ops[path] != "write" for path in telling)
    return Likeness(root, len(known), used)


def sampled_likeness(form: Format, log: SourceFile, folder: str) -> Likeness | None:
    """From the start of a log that was passed over."""
    project, folder = log.workspace.root, posix(folder)
    top = top_of(folder)
    if top and not project.is_relative_to(top) and _changes_ours(form, log):
        return Likeness(top, 1, 1)
    if top and not shares_history(top, project, made_at(top)):
        return None
    calls = _first_calls(form, log, _SAMPLED_EVENTS)
    ops = {u.path: u.op for call in reversed(calls) for u in call.files if u.succeeded}
    made = [seen.sha for call in calls for seen in call.commits]
    prefix, files = tracked_files(project) if ops or made else ("", set())
    found = [
        likeness(root, _under(root, ops), files.__contains__)
        for root in reversed(ancestors(folder)[1:])
    ]
    alike = next((each for each in found if each.is_like), None)
    if not alike and made and not prefix and has_any_commit(project, made):
        return Likeness(folder, len(made), len(made))
    return alike or next((each for each in found[:1] if each.used), None)


def _changes_ours(form: Format, log: SourceFile) -> bool:
    """Whether a log of another repository edits this one. Few name it, and only those are read."""
    name = log.workspace.root.name.encode()
    with suppress(OSError, BadRecordError):  # a database has no lines, so it is read
        named = re.compile(rb"%b(?<=[/\\]%b)[/\\]" % ((re.escape(name),) * 2))
        if name.isascii() and not any(map(named.search, filter(None, raw_lines(log.path)))):
            return False
    uses = (use for call in _first_calls(form, log, None) for use in call.files)
    return changed_checkout(uses, log.context) is not None


def changed_checkout(uses: Iterable[FileUse], known: Known) -> str | None:
    """The first checkout in which some file was changed, and not in a repository nested there."""
    checkouts = Checkouts(tenure.root for tenure in known.tenures if not tenure.gone_at)
    for use in (use for use in uses if use.succeeded and use.op != "read"):
        if (root := checkouts.root_of(use.path)) and len(top_of(use.path) or "") <= len(root):
            return root
    return None


def _first_calls(form: Format, log: SourceFile, events: int | None) -> list[CallRecord]:
    log = replace(log, rejects=[], notices=[])
    transcript = Transcript(log.name, form.agent, keeps_evidence=False)
    with suppress(OSError, BadRecordError):
        for event in islice(form.read(log, log.path.parent), events):
            transcript.take(event)
    return [row for row in transcript.rows() if isinstance(row, CallRecord)]


def _under(root: str, ops: Mapping[str, str]) -> dict[str, str]:
    inside = (path for path in ops if path.startswith(f"{root}/"))
    return {composed(path[len(root) + 1 :]): ops[path] for path in inside}
