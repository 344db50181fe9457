"""Groups the symptoms in agents' calls by their cause, for the detectors that report causes."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import reduce
from itertools import groupby
from operator import itemgetter

from forge_assets.agents.tables import Command, FileOp, Symptom, SymptomKind, ToolCall
from forge_assets.detectors import course
from forge_assets.detectors.course import Hit, Reach
from forge_assets.knowledge.tables import DeadReference, Directive
from forge_assets.model.results import Values
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

READS = (Symptom, Command, ToolCall, FileOp, Directive, DeadReference, *course.READS)
FAULTS = ["blocked", "missing", "flag", "denial", "too-large", "path", "error", "warning"]
"""The kinds that say more about their cause come first."""
_RECURRING = """
FROM symptoms WHERE list_contains($kinds, kind)
    AND session_id IN (SELECT id FROM sessions WHERE in_project)
QUALIFY count(DISTINCT session_id) OVER (PARTITION BY kind, subject) >= $least
ORDER BY kind, subject, occurred_at, call_id
"""
_CHANCES = """
SELECT session_id, occurred_at FROM commands WHERE list_has_any(programs, $programs)
UNION SELECT session_id, occurred_at FROM tool_calls WHERE list_contains($programs, tool)
"""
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
_PLACE = re.compile(r"^\S*/\S*:\d+: +")


@dataclass
class Cause:
    kind: SymptomKind
    subject: str
    rows: list[Values]
    """Its symptoms in the window."""
    reach: Reach
    also: list["Cause"] = field(default_factory=list)
    """Other symptoms that come from the same calls."""

    @property
    def calls(self) -> set[str]:
        return {row["call_id"] for row in self.rows}

    @property
    def quote(self) -> str:
        """The words that all its lines share, with `…` where they differ."""
        lines = dict.fromkeys(_PLACE.sub("", row["line"]) for row in self.rows)
        shared = "".join(reduce(_common, (re.split(r"(\s+|[/=])", line) for line in lines)))
        # Folders before a path's varying part are one machine's, and say nothing.
        shared = re.sub(r"(?<!\S)['\"]?/[^\s…]*…|…(?:[\s/:]*…)*", "…", shared).strip("…/:= ")
        is_lost = self.kind in ("denial", "missing", "flag") and self.subject not in shared.lower()
        return self.subject if is_lost and self.subject not in shared else shared

    @property
    def program(self) -> str | None:
        """The one program that it came from in every session, if there is such."""
        by_session: dict[str, set[str]] = {}
        for row in self.rows:
            by_session.setdefault(row["session_id"], set()).update(row["programs"])
        shared = [
            p for p in self.rows[-1]["programs"] if all(p in ran for ran in by_session.values())
        ]
        return next(iter([p for p in shared if p.split()[0] in self.quote] or shared), None)

    @property
    def programs(self) -> list[str]:
        """What its commands begin with, the commonest first."""
        counts = Counter(row["programs"][0] for row in self.rows if row["programs"])
        return [program for program, _ in counts.most_common()]

    def chances(self, graph: Graph) -> Iterator[Hit]:
        programs = [self.program] if self.program else self.programs
        for row in graph.rows_of_all_time(_CHANCES, programs=programs or [""]):
            yield Hit(row["session_id"], row["occurred_at"])


def _common(ours: list[str], theirs: list[str]) -> list[str]:
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return [word for tag, a, b, _, _ in steps for word in (ours[a:b] if tag == "equal" else ["…"])]


def causes(graph: Graph, window: Window, kinds: list[str], least: int) -> list[Cause]:
    """Those that at least so many sessions met, the most widespread first."""
    if not graph.has(Symptom):
        return []
    found = []
    rows = graph.rows_of_all_time(_RECURRING, kinds=kinds, least=least)
    for (kind, subject), group in groupby(rows, itemgetter("kind", "subject")):
        seen = [row for row in group if row["occurred_at"] <= window.end]
        recent = [row for row in seen if row["occurred_at"] >= window.start]
        if len({row["session_id"] for row in recent}) >= least:
            hits = [Hit(row["session_id"], row["occurred_at"], row["call_id"]) for row in seen]
            found.append(Cause(kind, subject, recent, Reach(graph, window, hits)))
    return sorted(found, key=lambda cause: (-len(cause.reach.session_ids), kinds.index(cause.kind)))


def faults(graph: Graph, window: Window, least: int) -> Iterator[tuple[Cause, Values | None]]:
    """Each cause once, with the line of the instructions that names what fails, if one does."""
    leads: list[Cause] = []
    lead_of: dict[str, Cause] = {}
    for cause in causes(graph, window, FAULTS, least):
        shared = [lead_of[call] for call in sorted(cause.calls) if call in lead_of]
        if 2 * len(shared) > len(cause.calls):
            shared[0].also.append(cause)
        else:
            leads.append(cause)
            lead_of |= dict.fromkeys(cause.calls if cause.kind != "warning" else (), cause)
    named = graph.kept_rows(_NAMED) if leads else []
    for cause in leads:
        yield cause, next((line for line in named if _misleads(graph, line, cause)), None)


def _misleads(graph: Graph, line: Values, cause: Cause) -> bool:
    """Whether a line of the instructions told agents to use what then failed."""
    rows = [
        row for row in cause.rows if row["occurred_at"] >= (line["since"] or row["occurred_at"])
    ]
    if len({row["session_id"] for row in rows}) < graph.settings.detectors.stale_min_sessions:
        return False
    words = line["subject"].rstrip("/").split()
    if line["kind"] == "path":
        ours, theirs = f"/{words[0].removeprefix('./')}", f"/{cause.subject}"
        is_it = cause.kind == "path" and (ours.endswith(theirs) or theirs.endswith(ours))
        return is_it and (
            line["is_gone"] or f"{ours}/" not in (graph.kept_rows(_EVER_THERE)[0]["paths"] or "")
        )
    is_its_word = cause.subject in [word.partition("=")[0] for word in words]
    is_its_program = any(p.split()[0] in words for row in rows for p in row["programs"])
    return cause.kind in ("missing", "flag") and is_its_word and is_its_program
