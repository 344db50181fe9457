"""Phases and slices, from plan files and from the runs of plans that have none."""

import re
from collections import Counter, defaultdict

from forge_assets.code.git_log import DeletedPlan
from forge_assets.code.history import History
from forge_assets.delivery.sources.plans import Plan, PlannedSlice
from forge_assets.delivery.sources.trajectories import Trajectory
from forge_assets.delivery.steps.derived import complexity, domain_rule
from forge_assets.delivery.tables import Phase, Slice
from forge_assets.graph.builder import GraphBuilder
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.paths import plan_name, slice_key

_SHORT_NAME = re.compile(r"phase[-_ ](?:[a-z]+-)?v?\d+(?:\.\d+)*[a-z]?(?=[-_ ]|$)", re.I)
_NOT_A_PLAN = re.compile(r"(?:[-_/](?:outline|template|retro)\.md$|/(?:examples|templates)/)", re.I)


def short_name(plan: str) -> str:
    """`Phase-31` for `Phase-31-CHECKOUT-PLAN`."""
    numbered = _SHORT_NAME.match(plan)
    return numbered[0] if numbered else re.sub(r"(?i)(?<=.)-plan$", "", plan)


class Catalog:
    def __init__(self, graph: GraphBuilder, history: History) -> None:
        self.graph = graph
        self.history = history
        self.phases: dict[str, Phase] = {}
        """By plan name in lower case."""
        self.slices: dict[str, dict[str, Slice]] = defaultdict(dict)
        """By phase id, then by `slice_key`."""
        self.plans: dict[str, Plan] = {}
        self.planned: dict[str, PlannedSlice] = {}
        self._by_short_name: dict[str, list[Phase]] = defaultdict(list)
        self._domain = domain_rule(graph.settings.domains)
        self._renamed = {
            plan_name(old).lower(): plan_name(new)
            for old, new in history.renamed.items()
            if self._is_plan_path(old) and plan_name(old).lower() != plan_name(new).lower()
        }
        plans = self._current_plans()
        self._plan_paths = {plan.path for plan in plans}
        for plan in plans:
            self._add_plan(plan)

    def _is_plan_path(self, path: str) -> bool:
        in_folder = any(path.startswith(f"{f}/") for f in self.graph.settings.plan_folders)
        return in_folder and path.lower().endswith(".md") and not _NOT_A_PLAN.search(path)

    def is_plan_file(self, path: str) -> bool:
        return self._is_plan_path(path) and bool(self.named(plan_name(path)))

    def _current_plans(self) -> list[Plan]:
        """One version of each plan: the file that exists, else the last one that we saw."""
        present = self.graph.present
        seen = self.graph.read(Plan)
        deleted = [plan for plan in self.graph.read(DeletedPlan) if plan.path not in present]
        plans = [plan for plan in (*deleted, *seen) if self._is_plan_path(plan.path)]
        for plan in plans:
            if plan.path in present:
                self._renamed.pop(plan.name.lower(), None)
        chosen: dict[str, Plan] = {}
        for plan in sorted(plans, key=lambda p: (p.path not in present, p.path.count("/"))):
            if plan.name.lower() in self._renamed:
                continue
            first = chosen.setdefault(plan.name.lower(), plan)
            if first is not plan and plan.path in present:
                self.graph.reject(
                    plan.path, f"its id collides with {first.path}; rename one of them"
                )
        return sorted(chosen.values(), key=lambda plan: plan.name)

    def _add_plan(self, plan: Plan) -> None:
        phase = self.phase(plan.name, plan.path)
        phase.title, phase.path = plan.title, plan.path
        phase.retired = plan.path not in self.graph.present or "/archive" in plan.path.lower()
        if commits := self.history.touches.get(self.history.known(plan.path) or ""):
            phase.occurred_at = min(commit.authored_at for commit in commits)
        self.plans[phase.id] = plan
        for entry in plan.slices:  # some plans list their slices twice: in brief, then in full
            piece = self.slice(phase, entry.number, plan.path, entry.title)
            known = self.planned.setdefault(piece.id, entry)
            known.ticked |= entry.ticked
            known.scope, known.gate = known.scope or entry.scope, known.gate or entry.gate
            known.tasks = known.tasks or entry.tasks
            piece.complexity = complexity(known)

    def phase(self, plan: str, source: str) -> Phase:
        """The phase of a plan name, created if no file describes it."""
        plan = self._renamed.get(plan.lower(), plan)
        if plan.lower() not in self.phases and source not in self._plan_paths:
            meant = [phase for phase in self.named(plan) if phase.path]  # by its short form
            plan = meant[0].plan if len(meant) == 1 else plan
        if plan.lower() not in self.phases:
            phase = Phase(
                id=f"Phase:{plan}",
                name=short_name(plan),
                title=plan,
                occurred_at=None,
                source=source,
                plan=plan,
                path=None,
                status="planned",
                retired=False,
                slice_count=0,
                started_at=None,
                shipped_at=None,
            )
            self.phases[plan.lower()] = self.graph.add(phase)
            self._by_short_name[slice_key(phase.name)].append(phase)
        return self.phases[plan.lower()]

    def slice(self, phase: Phase, number: str, source: str, title: str | None = None) -> Slice:
        siblings = self.slices[phase.id]
        piece = siblings.get(slice_key(number))
        if piece is None:
            piece = Slice(
                id=f"Slice:{phase.plan}:{number}",
                name=number,
                title="",
                occurred_at=None,
                source=source,
                phase_id=phase.id,
                number=number,
                position=len(siblings),
                status="planned",
                domain=None,
                complexity=None,
                note=None,
            )
            siblings[slice_key(number)] = self.graph.add(piece)
        if title and not piece.title:
            piece.title, piece.domain = title, piece.domain or self._domain(title)
        return piece

    def named(self, text: str) -> list[Phase]:
        """The phases that free text could mean: a plan's name, or a short form."""
        exact = self.phases.get(self._renamed.get(text.lower(), text).lower())
        short = re.sub(r"(?i)^(?:phase[-_ ]*)?(?=\d)", "Phase-", text)
        return [exact] if exact else self._by_short_name.get(slice_key(short), [])

    def finish(self) -> None:
        """Settle what depends on the whole set: short names, old ids and notes."""
        uses = Counter(phase.name.lower() for phase in self.phases.values())
        notes = {
            (n.plan_folder.lower(), slice_key(n.slice_id)): n for n in self.graph.read(Trajectory)
        }
        for phase in self.phases.values():
            phase.name = phase.name if uses[phase.name.lower()] == 1 else phase.plan
            folder = re.sub(r"[^a-z0-9._-]", "_", phase.plan.lower())
            for key, piece in self.slices[phase.id].items():
                piece.name = f"{phase.name}:{piece.number}"
                piece.title = piece.title or f"Slice {piece.number}"
                piece.note = note.note if (note := notes.get((folder, key))) else None
                piece.occurred_at = phase.occurred_at
                self.graph.link(phase.id, "contains", piece.id, phase.occurred_at, "plan")
        for old in sorted({plan_name(path) for path in self.history.renamed}):
            if old.lower() in self._renamed and (found := self.named(old)):
                self.graph.add(Alias(f"Phase:{old}", found[0].id))
                for piece in self.slices[found[0].id].values():
                    self.graph.add(Alias(f"Slice:{old}:{piece.number}", piece.id))
