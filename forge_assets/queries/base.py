"""What a canned query is."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from forge_assets.model.results import Values
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph


@dataclass(frozen=True)
class Request:
    window: Window
    domain: str | None = None
    slice: str | None = None
    phase: str | None = None
    bug: str | None = None

    @property
    def start(self) -> datetime:
        return self.window.start


@dataclass(frozen=True)
class Query:
    name: str
    doc: str
    run: Callable[[Graph, Request], list[Values]]
    """Its last statement names the columns, in camelCase."""
    why_empty: str
    days: int | None = None
    """The default window. None is all of history."""
    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
