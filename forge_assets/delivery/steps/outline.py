"""Which phases and slices there are, from plan files and from the runs of plans that have none."""

import re
from datetime import datetime

from forge_assets.delivery.sources.plans import PlannedSlice
from forge_assets.delivery.steps.plans import CurrentPlan, RenamedPlan
from forge_assets.delivery.steps.slice_traits import complexity, domain_rule
from forge_assets.delivery.tables import Phase, Slice
from forge_assets.model.paths import slice_key
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row
from forge_assets.text.patterns import lazy

_SHORT_NAME = lazy(r"phase[-_ ](?:[a-z]+-)?v?\d+(?:\.\d+)*[a-z]?(?=[-_ ]|$)", re.I)


class PhaseOutline(Row):
    """A phase, before its progress is known."""

    table = "phase_outlines"
    id: str
    name: str
    plan: str
    source: str
    path: str | None = None
    size: int = 0
    """How many slices its latest run says it has, if it has no file."""
    first_run_at: datetime | None = None


class SliceOutline(Row):
    """A slice, before its progress is known."""

    table = "slice_outlines"
    id: str
    phase_id: str
    number: str
    source: str
    title: str = ""
    domain: str | None = None
    complexity: int | None = None
    planned: PlannedSlice | None = None


def short_name(plan: str) -> str:
    """`Phase-31` for `Phase-31-CHECKOUT-PLAN`."""
    numbered = _SHORT_NAME.match(plan)
    return numbered[0] if numbered else re.sub(r"(?i)(?<=.)-plan$", "", plan)


class Outline:
    """Finds phases and slices by the names that people use."""

    def __init__(
        self, phases: list[PhaseOutline], slices: list[SliceOutline], renamed: list[RenamedPlan]
    ) -> None:
        self.phases: dict[str, PhaseOutline] = {}
        """By plan name in lower case."""
        self.slices: dict[str, dict[str, SliceOutline]] = {}
        """By phase id, then by `slice_key`."""
        self.renamed = renamed
        self._new_names = {plan.old.lower(): plan.new for plan in renamed}
        self._by_short_name: dict[str, list[PhaseOutline]] = {}
        for phase in phases:
            self._add(phase)
        for piece in slices:
            self.slices[piece.phase_id][slice_key(piece.number)] = piece

    def _add(self, phase: PhaseOutline) -> None:
        self.phases[phase.plan.lower()], self.slices[phase.id] = phase, {}
        self._by_short_name.setdefault(slice_key(phase.name), []).append(phase)

    def named(self, text: str) -> list[PhaseOutline]:
        """The phases that free text could mean: a plan's name, or a short form."""
        exact = self.phases.get(self._new_names.get(text.lower(), text).lower())
        short = re.sub(r"(?i)^(?:phase[-_ ]*)?(?=\d)", "Phase-", text)
        return [exact] if exact else self._by_short_name.get(slice_key(short), [])

    def all_slices(self) -> list[SliceOutline]:
        return [piece for slices in self.slices.values() for piece in slices.values()]


class OutlineDraft(Outline):
    """An outline that starts from the plan files, and that the `runs` step adds to."""

    def __init__(
        self, plans: list[CurrentPlan], renamed: list[RenamedPlan], settings: Settings
    ) -> None:
        super().__init__([], [], renamed)
        self.plans = {Phase.id_of(plan.name): plan for plan in plans}
        self._domain = domain_rule(settings.domains)
        for phase_id, plan in self.plans.items():
            phase = PhaseOutline(phase_id, short_name(plan.name), plan.name, plan.path, plan.path)
            self._add(phase)
            for entry in plan.slices:  # some plans list their slices twice: in brief, then in full
                piece = self.slice(phase, entry.number, plan.path, entry.title)
                known = piece.planned = piece.planned or entry
                known.ticked |= entry.ticked
                known.scope, known.gate = known.scope or entry.scope, known.gate or entry.gate
                known.tasks = known.tasks or entry.tasks
                piece.complexity = complexity(known)

    def phase(self, plan: str, source: str) -> PhaseOutline:
        """The phase of a plan name, created if no file describes it."""
        plan = self._new_names.get(plan.lower(), plan)
        if plan.lower() not in self.phases:
            meant = [phase for phase in self.named(plan) if phase.path]  # by its short form
            if len(meant) == 1:
                return meant[0]
            self._add(PhaseOutline(Phase.id_of(plan), short_name(plan), plan, source))
        return self.phases[plan.lower()]

    def slice(
        self, phase: PhaseOutline, number: str, source: str, title: str | None = None
    ) -> SliceOutline:
        new = SliceOutline(slice_id(phase.plan, number), phase.id, number, source)
        piece = self.slices[phase.id].setdefault(slice_key(number), new)
        if title and not piece.title:
            piece.title, piece.domain = title, piece.domain or self._domain(title)
        return piece


def slice_id(plan: str, number: str) -> str:
    return Slice.id_of(f"{plan}:{number}")
