"""Knowledge from plans. A plan's prohibitions end with it, and its own slices can break them."""

import re
from datetime import datetime
from typing import cast

from forge_assets.code.files import FileNames
from forge_assets.code.history import History
from forge_assets.delivery.sources.statements import FORBIDDEN, OPEN, Statement
from forge_assets.delivery.steps.outline import Outline, SliceOutline
from forge_assets.delivery.steps.plans import CurrentPlan
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.delivery.tables import Phase
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.sources.rows import PlanNote
from forge_assets.knowledge.steps.adrs import Adrs
from forge_assets.knowledge.steps.drafts import Draft, StatedEdge, between, draft, part_key, stated
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.edges import KnowledgeType
from forge_assets.model.paths import covers, plan_name, posix, slice_key
from forge_assets.model.table import node_id
from forge_assets.text.patterns import lazy

_OUTLAST_THE_PLAN = ("Decision", "Learning")
_PROHIBITS = lazy(r"\W*(do not|don't|never|no |must not|avoid)", re.I)
# Plainly forbidden: any change to some paths, with at most a reason after them.
_PLAIN_BAN = lazy(
    r"\W*?(?:(?:do not|don't|never|must not|no) )?"
    r"(?:(?:edit|modify|chang|touch|alter)\w*(?: or \w+)?(?: to)? )?"
    r"(?:(?:any|the) ?(?:files?|thing)? ?)?(?:(?:in|under) )?"
    r"(?P<paths>(?:`[^`]+`(?:,? (?:or |and )?)?)+)(?:files?|directory|folder)?\s*(?:$|[.(—–:;-])",
    re.I,
)
_EXCEPTION = lazy(r"\b(except|unless|other than|beyond|only|outside|without|apart from)\b", re.I)


@step(adds=(Draft, StatedEdge))
def plan_statements(
    plans: list[CurrentPlan],
    notes: list[PlanNote],
    phases: list[Phase],
    outline: Outline,
    adrs: Adrs,
    names: FileNames,
) -> Rows:
    """What plans, retrospectives and project principles say."""
    by_id = {phase.id: phase for phase in phases}
    for plan in plans:
        phase = by_id[Phase.id_of(plan.name)]
        at = names.added_at(plan.path) or phase.occurred_at
        for said in plan.statements or []:
            yield from _statement(said, phase.plan, plan.path, at, phase)
        for decision in filter(None, (adrs.find(plan.path, cited) for cited in plan.cites or [])):
            yield stated(phase.id, "depends_on", decision.id, phase.occurred_at, "plan-cites", 0.7)
        yield from _order(phase, outline.slices[phase.id])
    for note in notes:
        name = plan_name(note.source)
        is_retro, subject = name.lower().endswith("-retro"), name[: -len("-retro")]
        meant = (outline.named(subject) or outline.named(f"{subject}-PLAN")) if is_retro else []
        about = by_id[meant[0].id] if meant else None
        at = names.added_at(note.source) or (about.occurred_at if about else None)
        for said in note.statements:
            if said.type == "Learning" or not is_retro:
                yield from _statement(said, name, note.source, at, about)


def _statement(
    said: Statement, owner: str, source: str, at: datetime | None, phase: Phase | None
) -> Rows:
    needs_label = said.flavour and said.flavour != OPEN and not _PROHIBITS.match(said.text)
    text = f"{said.flavour.capitalize()}: {said.text}" if needs_label else said.text
    kind, key = cast(KnowledgeType, said.type), part_key(owner, said.text)
    node = draft(kind, key, text, at, source, "plan")
    node.rationale, node.status = said.rationale, "proposed" if said.flavour == OPEN else IN_FORCE
    if phase:
        node.phase_id, node.name = phase.id, part_key(phase.name, said.text)
        yield stated(node.id, "derives_from", phase.id, at, "plan")
        if said.type not in _OUTLAST_THE_PLAN and (phase.shipped_at or phase.retired):
            node.ending, node.ended_at = "ended", phase.shipped_at
    yield node
    if said.rejected:
        key = part_key(owner, said.rejected)
        loser = draft("Alternative", key, said.rejected, at, source, "plan")
        loser.status, loser.part_of = "rejected", node.id
        yield from (loser, between(node, "relates_to", loser, "plan"))


def _order(phase: Phase, slices: dict[str, SliceOutline]) -> Rows:
    for piece in slices.values():
        for number in piece.planned.depends_on if piece.planned else []:
            if (earlier := slices.get(slice_key(number))) and earlier is not piece:
                yield stated(piece.id, "depends_on", earlier.id, phase.occurred_at, "plan")


@step(adds=(StatedEdge,))
def violations(
    plans: list[CurrentPlan], outline: Outline, commits: SliceCommits, history: History
) -> Rows:
    """The slices whose commits changed what their plan forbids."""
    for plan, said in [(p, said) for p in plans for said in p.statements or []]:
        ban = said.flavour == FORBIDDEN and _PLAIN_BAN.match(said.text)
        if not ban or _EXCEPTION.search(said.text):
            continue
        banned = [posix(path) for path in re.findall(r"`([^`]+)`", ban["paths"])]
        rule = node_id(said.type, part_key(plan.name, said.text))
        for piece in outline.slices[Phase.id_of(plan.name)].values():
            # The runner itself commits its logs and the plan's status line.
            allowed = {plan.path, *(piece.planned.scope if piece.planned else [])}
            for sha, at in commits.of(piece.id).items():
                changed = history.changed.get(sha, {}).keys() - allowed
                own = [path for path in changed if not path.startswith(".forge/")]
                if any(covers(entry, path) for entry in banned for path in own):
                    yield stated(piece.id, "violates", rule, at, "forbidden-path", 0.9)
