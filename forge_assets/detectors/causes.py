"""Groups the symptoms in agents' calls by their cause, for the detectors that report causes."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property, reduce
from typing import NamedTuple

import msgspec

from forge_assets.agents.tables import SymptomKind
from forge_assets.detectors.survey import Reach, Survey
from forge_assets.store.reader import Graph

COMMAND_FAILURE = "command-failure-recurrence"
FAULTS = ("blocked", "missing", "flag", "denial", "too-large", "path", "error", "warning")
"""The kinds that say more about their cause come first."""
_NAMED = """
SELECT k.id, k.source, k.occurred_at AS since, d.line, d.kind, d.subject,
    (node_id, position) IN (SELECT (node_id, position) FROM dead_references) AS is_gone
FROM directives d JOIN knowledge k ON k.id = node_id
WHERE k.status = 'accepted' AND d.kind <> 'name' AND d.stance <> 'forbids'
    AND (d.kind = 'path' OR list_contains(k.scope, '**'))
ORDER BY contains(k.source, '/'), k.source, d.line
"""
_EVER_THERE = """
SELECT string_agg('/' || id[6:] || '/', chr(10)) AS paths FROM (
    SELECT dst AS id FROM edges WHERE type = 'touched'
    UNION SELECT file_id FROM file_ops WHERE succeeded
)
"""
_PLACE = r"^\S*/\S*:\d+: +"


class Said(msgspec.Struct, omit_defaults=True):
    """The details of a symptom's occurrence."""

    kind: SymptomKind
    line: str
    command: str = ""
    is_shell: bool = True
    others: list[str] = []
    """What else the call printed."""


class Instruction(NamedTuple):
    """A line of the instructions that names a command or a path."""

    id: str
    source: str
    since: datetime | None
    line: int
    kind: str
    subject: str
    is_gone: bool


class Cause:
    def __init__(self, reach: Reach) -> None:
        self.reach, self.subject, self.said = reach, reach.cause, reach.details(Said)
        self.kind = self.said[0].kind

    @cached_property
    def quote(self) -> str:
        """The words that all its lines share, with `…` where they differ."""
        lines = dict.fromkeys(re.sub(_PLACE, "", said.line) for said in self.said)
        shared = "".join(reduce(_common, (re.split(r"(\s+|[/=])", line) for line in lines)))
        # Folders before a path's varying part are one machine's, and say nothing.
        shared = re.sub(r"(?<!\S)['\"]?/[^\s…]*…|…(?:[\s/:]*…)*", "…", shared).strip("…/:= ")
        is_lost = self.kind in ("denial", "missing", "flag") and self.subject not in shared.lower()
        return self.subject if is_lost and self.subject not in shared else shared

    @cached_property
    def program(self) -> str | None:
        """The one program that it came from in every session, if there is such."""
        by_session: dict[str, set[str]] = {}
        for hit in self.reach.hits:
            by_session.setdefault(hit.node_id, set()).update(hit.work)
        shared = [p for p in self.reach.hits[-1].work if all(p in s for s in by_session.values())]
        quoted = [p for p in shared if p.split()[0] in self.quote] if shared[1:] else []
        return next(iter(quoted or shared), None)

    @property
    def programs(self) -> list[str]:
        """That one program, or else what its commands begin with, the commonest first."""
        counts = Counter(hit.work[0] for hit in self.reach.hits if hit.work)
        return [self.program] if self.program else [name for name, _ in counts.most_common()]


def _common(ours: list[str], theirs: list[str]) -> list[str]:
    from difflib import SequenceMatcher

    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return [word for tag, a, b, _, _ in steps for word in (ours[a:b] if tag == "equal" else ["…"])]


def causes(survey: Survey, detector: str, least: int) -> list[Cause]:
    """Those that at least so many sessions met, the most widespread first."""
    found = [Cause(reach) for reach in survey.reaches(detector) if len(reach.node_ids) >= least]
    kinds = (*FAULTS, "lint")
    return sorted(found, key=lambda c: (-len(c.reach.node_ids), kinds.index(c.kind), c.subject))


def faults(survey: Survey, least: int) -> Iterator[tuple[Cause, Instruction | None]]:
    """Each cause once, with the line of the instructions that names what fails, if one does."""
    explained: set[str] = set()
    for cause in causes(survey, COMMAND_FAILURE, least):
        calls = cause.reach.events
        if 2 * len(calls & explained) <= len(calls):  # otherwise it is a symptom of an earlier one
            explained |= calls if cause.kind != "warning" else set()
            named = _instructions(survey.graph) if cause.kind in ("path", "missing", "flag") else []
            yield cause, next((line for line in named if _misleads(survey, line, cause)), None)


def _instructions(graph: Graph) -> list[Instruction]:
    return graph.keep(_NAMED, lambda: graph.rows_as(Instruction, _NAMED))


def _misleads(survey: Survey, line: Instruction, cause: Cause) -> bool:
    """Whether a line of the instructions told agents to use what then failed."""
    words = line.subject.rstrip("/").split()
    ours, theirs = f"/{words[0].removeprefix('./')}", f"/{cause.subject}"
    if line.kind == "path":
        is_it = cause.kind == "path" and (ours.endswith(theirs) or theirs.endswith(ours))
    else:
        is_it = cause.kind != "path" and cause.subject in [w.partition("=")[0] for w in words]
    hits = [hit for hit in cause.reach.hits if hit.at >= (line.since or hit.at)] if is_it else []
    if len({hit.node_id for hit in hits}) < survey.limits.stale_min_sessions:
        return False
    if line.kind == "path":
        return line.is_gone or not _was_there(survey.graph, ours)
    return any(program.split()[0] in words for hit in hits for program in hit.work)


def _was_there(graph: Graph, path: str) -> bool:
    [row] = graph.keep(_EVER_THERE, lambda: graph.rows(_EVER_THERE))
    return f"{path}/" in (row["paths"] or "")
