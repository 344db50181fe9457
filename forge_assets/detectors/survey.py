"""The stored occurrences as one window sees them, grouped into what may become findings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar, cast

import msgspec

from forge_assets.agents.tables import Agent
from forge_assets.model.results import Finding
from forge_assets.model.table import type_of
from forge_assets.model.text import plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

T = TypeVar("T")
LONG_AGO = datetime(1900, 1, 1, tzinfo=UTC)
TALK = "prompts:"
"""The work that every session does."""
# As JSON they are decoded in one call, which is twice as quick as a row at a time.
_HITS = """
SELECT to_json(list({
    finding: finding, cause: cause, node_id: node_id, event_id: event_id, cost_usd: cost_usd,
    work: work, details: details, "at": strftime("at", '%Y-%m-%dT%H:%M:%S.%fZ')
})) AS hits
FROM (SELECT *, coalesce(occurred_at, $undated) AS "at" FROM occurrences)
"""
# There are many, and an answer needs few of them, so each kind stays JSON until it is asked for.
_CHANCES = """
SELECT work, to_json(list([strftime(occurred_at, '%Y-%m-%dT%H:%M:%S.%fZ'), node_id])) AS times
FROM chances WHERE work IN (SELECT unnest(work) FROM occurrences) OR work = $talk GROUP BY work
"""
_SESSIONS = "SELECT id, name, agent, coalesce(request_usd, 0) AS request_usd FROM sessions"
_read_times = msgspec.json.Decoder(list[tuple[datetime, str]]).decode


class Hit(msgspec.Struct, gc=False):
    """An occurrence, as it is read."""

    finding: str
    cause: str
    node_id: str
    event_id: str
    at: datetime
    cost_usd: float | None
    work: list[str]
    details: str

    def read(self, kind: type[T]) -> T:
        return msgspec.json.decode(self.details, type=kind)


class SessionPrice(NamedTuple):
    id: str
    name: str
    agent: Agent
    request_usd: float
    """What one of its requests cost, on average."""


class Survey:
    """Each table is read once for a snapshot, however many windows and detectors ask."""

    def __init__(self, graph: Graph, window: Window, hidden: Collection[str] = ()) -> None:
        self.hidden = hidden
        """A finding with one of these ids is kept apart, where it would be joined with others."""
        self.graph, self.window, self.limits = graph, window, graph.settings.detectors
        self.notes: list[str] = []
        """Why the findings may be fewer than they could be."""
        self._made: dict[object, Any] = {}

    def once(self, key: object, make: Callable[[], T]) -> T:
        """What several detectors need of this window."""
        if key not in self._made:
            self._made[key] = make()
        return cast(T, self._made[key])

    def hits(self, detector: str) -> list[Hit]:
        """Of all time, oldest first."""
        return self.graph.keep(_HITS, self._hits).get(detector, [])

    def reaches(self, detector: str, start: datetime | None = None) -> list["Reach"]:
        """One for each cause that showed in the window, or else from `start` to its end."""
        end, groups = self.window.end, defaultdict[tuple[str, str], list[Hit]](list)
        for hit in self.hits(detector):
            if hit.at == LONG_AGO:  # what has no date is so now, whenever that is
                groups[hit.finding, hit.cause].append(msgspec.structs.replace(hit, at=end))
            elif hit.at <= end:
                groups[hit.finding, hit.cause].append(hit)
        found = (Reach(self, hits, start or self.window.start) for hits in groups.values())
        return [reach for reach in found if reach.hits]

    def reach_of(self, hits: Iterable[Hit]) -> "Reach":
        """For a finding that counts only some occurrences, however old they are."""
        return Reach(self, list(hits), LONG_AGO)

    def chances(self, work: Iterable[str]) -> list[tuple[datetime, str]]:
        """When some work was done up to the window's end, oldest first, and by whom."""
        found = (chance for name in work for chance in self._times(name))
        return sorted(chance for chance in found if chance[0] <= self.window.end)

    def _times(self, work: str) -> list[tuple[datetime, str]]:
        stored = self.graph.keep(_CHANCES, self._chances).get(work, "[]")
        return self.once(("chances", work), lambda: sorted(_read_times(stored)))

    def tried(self, work: Iterable[str]) -> list[str]:
        """The session or slice of each chance in the window."""
        return [node_id for at, node_id in self.chances(work) if at >= self.window.start]

    @cached_property
    def sessions(self) -> dict[str, SessionPrice]:
        rows = self.graph.keep(_SESSIONS, lambda: self.graph.rows_as(SessionPrice, _SESSIONS))
        return {row.id: row for row in rows}

    def _hits(self) -> dict[str, list[Hit]]:
        by_detector = defaultdict(list)
        [row] = self.graph.rows(_HITS, undated=LONG_AGO)
        hits = msgspec.json.decode(row["hits"] or "[]", type=list[Hit])
        for hit in sorted(hits, key=attrgetter("at", "event_id", "finding", "cause")):
            by_detector[type_of(hit.finding)].append(hit)
        return by_detector

    def _chances(self) -> dict[str, str]:
        return {row["work"]: row["times"] for row in self.graph.rows(_CHANCES, talk=TALK)}


class Reach:
    """How far one cause reached. `hits` are those from `start`, and `ever` all, oldest first."""

    def __init__(self, survey: Survey, ever: list[Hit], start: datetime) -> None:
        self.survey, self.ever, self.cause = (
            survey,
            sorted(ever, key=attrgetter("at")),
            ever[0].cause,
        )
        self.hits = [hit for hit in self.ever if hit.at >= start]
        self.node_ids = list(dict.fromkeys(hit.node_id for hit in self.hits))
        self.events = {hit.event_id for hit in self.hits}
        self.in_sessions = f"in {plural(len(self.node_ids), 'session')}"

    def details(self, kind: type[T]) -> list[T]:
        return [hit.read(kind) for hit in self.hits]

    def finding(self, title: str, **fields: Any) -> Finding:
        """Its count, its chart and its last time all come from `hits`."""
        last, zone = self.hits[-1], self.survey.graph.settings.zone
        days = Counter(hit.at.astimezone(zone).date() for hit in self.hits)
        fields = {"id": last.finding, "severity": "low", "nodes": []} | fields
        return Finding(
            detector=type_of(fields["id"]),
            title=title,
            last_seen=last.at,
            occurrences=len(self.hits),
            times_by_day=[{"day": str(day), "times": n} for day, n in days.items()],
            **fields,
        )
