"""What the parts of the facade share."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Concatenate, ParamSpec, TypeVar

from forge_assets.engine.service import GraphService
from forge_assets.model.errors import UsageError
from forge_assets.model.times import MAX_DAYS, Window, parse_as_of, parse_duration, parse_time
from forge_assets.store.reader import Graph
from forge_assets.store.workspace import Workspace

P = ParamSpec("P")
T = TypeVar("T")
Time = datetime | str | None
Duration = timedelta | str


class Part:
    def __init__(self, service: GraphService) -> None:
        self._service = service

    @property
    def _workspace(self) -> Workspace:
        return self._service.workspace

    def _read(
        self,
        as_of: Time,
        answer: Callable[Concatenate[Graph, P], T],
        *asked: P.args,
        **named: P.kwargs,
    ) -> T:
        return self._service.read(lambda graph: answer(graph, *asked, **named), self._past(as_of))

    def _time(self, value: Time) -> datetime:
        return parse_as_of(value, self._workspace.settings.zone)

    def _past(self, as_of: Time) -> datetime | None:
        """None when no time is given, for reads that then show the graph as it stands."""
        return self._time(as_of) if as_of else None

    def _window(self, since: Duration | None, as_of: Time) -> Window:
        """All of history by default. `since` may also be a date."""
        end = self._time(as_of)
        if not (isinstance(since, str) and re.match(r"\d{4}[-/.]\d", since)):
            length = timedelta(days=MAX_DAYS) if since is None else parse_duration(since)
            return Window.ending(end, length)
        try:
            start = parse_time(since, self._workspace.settings.zone)
        except ValueError as error:
            raise UsageError(f"{since!r:.60} {error}. Write it like 7d or 2026-06-30.") from None
        if start > end:
            raise UsageError(f"{since!r:.60} is after the end of the window.")
        return Window(start, end)


def positive(limit: int) -> int:
    if not 1 <= limit <= 10**9:
        raise UsageError("The limit must be between 1 and 1,000,000,000.")
    return limit
