"""How a detector is declared: one half stores occurrences in a step, and one words them."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from forge_assets.detectors.inputs import Records, Work
from forge_assets.detectors.survey import Survey
from forge_assets.engine.step import Rows
from forge_assets.engine.versions import code_version
from forge_assets.model.results import Finding

FINDINGS_SPAN = timedelta(days=30)
Report = Callable[[Survey], Iterable[Finding]]


@dataclass(frozen=True)
class Detector:
    name: str
    report: Report
    """Applies the thresholds to a window's stored occurrences, and words those that pass."""
    in_session: Callable[[Work], Rows] | None = None
    """Yields the occurrences and chances of one session. It knows no window."""
    in_records: Callable[[Records], Rows] | None = None
    """The same, for plans, runs and knowledge."""

    @property
    def doc(self) -> str:
        return self.report.__doc__ or sys.modules[self.report.__module__].__doc__ or ""

    @property
    def version(self) -> str:
        return code_version(self.report.__module__)


def detector(name: str, **declared: Any) -> Callable[[Report], Detector]:
    """Declare a detector. The keywords are the fields of `Detector`."""
    return lambda report: Detector(name, report, **declared)
