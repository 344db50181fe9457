"""What a canned query is."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from forge_assets.model.messages import Message
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph

ADD_TRANSCRIPTS = "To see what agents did and cost, run `forge-assets transcripts add`."


def empty_window(fact: str) -> Message:
    return Message.of("empty-window", fact, "Try a longer --since.")


@dataclass(frozen=True)
class Request:
    graph: Graph
    start: datetime
    limit: int
    domain: str | None = None
    slice: str | None = None
    phase: str | None = None
    bug: str | None = None

    def answer(self, sql: str, **parameters: object) -> list[Values]:
        """Run SQL that may use `$start`, for one row more than the limit."""
        return self.graph.rows(f"{sql} LIMIT {self.limit + 1}", start=self.start, **parameters)


@dataclass(frozen=True)
class Fallback:
    """The same question about agent sessions, for a project with no Plan Forge runs."""

    doc: str
    run: Callable[[Request], list[Values]]
    why_empty: str


@dataclass(frozen=True)
class Query:
    name: str
    doc: str
    run: Callable[[Request], list[Values]]
    """Its last statement names the columns, in camelCase."""
    why_empty: str
    days: int | None = None
    """The default window. None is all of history."""
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    of_sessions: Fallback | None = None
