"""Knowledge from plans. A plan's prohibitions end with it, and its own slices can break them."""

import re
from typing import cast

from forge_assets.delivery.sources.statements import FORBIDDEN, OPEN, Statement
from forge_assets.delivery.steps.outline import Catalog
from forge_assets.delivery.steps.slice_commits import SliceCommits
from forge_assets.delivery.tables import Phase
from forge_assets.knowledge.sources.rows import PlanNote
from forge_assets.knowledge.steps.adrs import Adrs
from forge_assets.knowledge.steps.drafts import KnowledgeNodes, knowledge, part_key
from forge_assets.knowledge.tables import IN_FORCE, Knowledge
from forge_assets.model.edges import KnowledgeType
from forge_assets.model.paths import covers, plan_name, posix, slice_key

_OUTLAST_THE_PLAN = ("Decision", "Learning")
_PROHIBITS = re.compile(r"\W*(do not|don't|never|no |must not|avoid)", re.I)
# Plainly forbidden: any change to some paths, with at most a reason after them.
_PLAIN_BAN = re.compile(
    r"\W*?(?:(?:do not|don't|never|must not|no) )?"
    r"(?:(?:edit|modify|chang|touch|alter)\w*(?: or \w+)?(?: to)? )?"
    r"(?:(?:any|the) ?(?:files?|thing)? ?)?(?:(?:in|under) )?"
    r"(?P<paths>(?:`[^`]+`(?:,? (?:or |and )?)?)+)(?:files?|directory|folder)?\s*(?:$|[.(—–:;-])",
    re.I,
)
_EXCEPTION = re.compile(
    r"\b(except|unless|other than|beyond|only|outside|without|apart from)\b", re.I
)


def link_plan_knowledge(
    nodes: KnowledgeNodes, catalog: Catalog, commits: SliceCommits, adrs: Adrs
) -> None:
    for phase in catalog.phases.values():
        plan = catalog.plans.get(phase.id)
        if plan is None:
            continue
        for said in plan.statements or []:
            node = _add(nodes, said, phase.plan, plan.path, phase)
            if said.flavour == FORBIDDEN:
                _link_violations(catalog, commits, phase, node, said.text)
        for decision in filter(None, (adrs.find(plan.path, cited) for cited in plan.cites or [])):
            nodes.graph.link(
                phase.id, "depends_on", decision.id, phase.occurred_at, "plan-cites", 0.7
            )
        _link_order(catalog, phase)
    for note in nodes.graph.read(PlanNote):
        name = plan_name(note.source)
        planned = catalog.named(name[: -len("-retro")]) or catalog.named(
            f"{name[: -len('-retro')]}-PLAN"
        )
        is_retro = name.lower().endswith("-retro")
        for said in note.statements:
            if said.type == "Learning" or not is_retro:
                _add(nodes, said, name, note.source, planned[0] if is_retro and planned else None)


def _add(
    nodes: KnowledgeNodes, said: Statement, owner: str, source: str, phase: Phase | None
) -> Knowledge:
    commits = nodes.history.touches.get(source, [])
    at = commits[-1].authored_at if commits else phase.occurred_at if phase else None
    needs_label = said.flavour and said.flavour != OPEN and not _PROHIBITS.match(said.text)
    text = f"{said.flavour.capitalize()}: {said.text}" if needs_label else said.text
    node = nodes.add(
        knowledge(cast(KnowledgeType, said.type), part_key(owner, said.text), text, at, source)
    )
    node.origin, node.rationale = "plan", said.rationale
    node.status = "proposed" if said.flavour == OPEN else IN_FORCE
    if said.rejected:
        loser = nodes.add(
            knowledge("Alternative", part_key(owner, said.rejected), said.rejected, at, source)
        )
        loser.origin, loser.status, loser.part_of = "plan", "rejected", node.id
        nodes.link(node, "relates_to", loser, "plan")
    if phase:
        node.phase_id, node.name = phase.id, part_key(phase.name, said.text)
        nodes.graph.link(node.id, "derives_from", phase.id, at, "plan")
        if said.type not in _OUTLAST_THE_PLAN and (phase.shipped_at or phase.retired):
            nodes.endings[node.id] = (phase.shipped_at, "ended")
    return node


def _link_violations(
    catalog: Catalog, commits: SliceCommits, phase: Phase, node: Knowledge, text: str
) -> None:
    ban = _PLAIN_BAN.match(text)
    if ban is None or _EXCEPTION.search(text):
        return
    banned = [posix(path) for path in re.findall(r"`([^`]+)`", ban["paths"])]
    for piece in catalog.slices[phase.id].values():
        declared = catalog.planned[piece.id].scope if piece.id in catalog.planned else []
        for commit_id, at in commits.by_slice[piece.id].items():
            changed = catalog.history.changed.get(commit_id.removeprefix("Commit:"), {})
            # The runner itself commits its logs and the plan's status line.
            own = [
                p
                for p in changed
                if p not in declared and p != phase.path and not p.startswith(".forge/")
            ]
            if any(covers(entry, path) for entry in banned for path in own):
                catalog.graph.link(piece.id, "violates", node.id, at, "forbidden-path", 0.9)


def _link_order(catalog: Catalog, phase: Phase) -> None:
    siblings = catalog.slices[phase.id]
    for piece in siblings.values():
        for number in catalog.planned[piece.id].depends_on if piece.id in catalog.planned else []:
            if (earlier := siblings.get(slice_key(number))) and earlier is not piece:
                catalog.graph.link(piece.id, "depends_on", earlier.id, phase.occurred_at, "plan")
