"""The keys of the assets, and what each depends on. They follow from the catalog."""

from dataclasses import dataclass
from functools import cache

import dagster as dg

from forge_assets.catalog import CATALOG, SOURCES, TABLES
from forge_assets.detectors.base import Detector
from forge_assets.engine.source import ReadFile, Source
from forge_assets.engine.step import Input, Step
from forge_assets.model.table import Table


@dataclass(frozen=True)
class Names:
    """Keys and groups. They carry the project's name only where several share a deployment."""

    prefix: str = ""

    def __call__(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    def key(self, *path: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, *path] if self.prefix else path)

    def table(self, table: Table) -> dg.AssetKey:
        return self.key("table" if table in TABLES else "staging", table.table)

    def finding(self, detector: Detector) -> dg.AssetKey:
        return self.key("finding", detector.name.replace("-", "_"))

    def of_step(self, step: Step) -> dict[dg.AssetKey, Table]:
        """A step's assets. One that only adds to shared tables shows what it adds to the first."""
        own = {self.table(table): table for table in (*step.publishes, *step.writes)}
        return own or {self.key("staging", step.name): step.adds[0]}

    def upstream(self, read: Input) -> list[dg.AssetKey]:
        """The assets that a table's rows come from."""
        steps = CATALOG.writers(read.table)
        keys = [
            next(iter(self.of_step(s))) if read.table in s.adds else self.table(read.table)
            for s in steps
        ]
        return keys or [self.key(source.name) for source in _sources(read)]


def _sources(read: Input) -> list[Source]:
    return [s for s in SOURCES if read.table in (*s.tables, ReadFile) and read.source in (s, None)]


@cache
def is_private(step: Step) -> bool:
    """Whether a step's rows could derive from a private source."""
    sources = [source for read in step.reads for source in _sources(read)]
    earlier = [writer for read in step.reads for writer in CATALOG.writers(read.table)]
    return any(source.private for source in sources) or any(map(is_private, earlier))
