"""Settles what is in force, once every record has had its say."""

from collections import defaultdict

from msgspec.structs import astuple

from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.steps.drafts import FullDraft, StatedEdge, Supersession
from forge_assets.knowledge.tables import IN_FORCE, PARTIAL, Knowledge
from forge_assets.model.bookkeeping import StatusChange, statuses
from forge_assets.model.edges import Edge, link
from forge_assets.model.times import earliest, latest


@step(publishes=(Knowledge,), adds=(Edge, StatusChange))
def standing(
    drafts: list[FullDraft], edges: list[StatedEdge], supersessions: list[Supersession]
) -> Rows:
    nodes = {node.id: node for node in drafts}
    yield from (Edge(*astuple(edge)) for edge in edges)
    successors: dict[str, dict[str, Supersession]] = defaultdict(dict)
    for said in supersessions:  # if either side calls it partial, it is
        successors[said.old_id].setdefault(said.new_id, said).partial |= said.partial
    for old_id, replacing in successors.items():
        old, times = nodes[old_id], []
        for said in replacing.values():
            new = nodes[said.new_id]
            at = latest(new.occurred_at, old.occurred_at, said.recorded_at)
            yield link(new.id, "supersedes", old.id, at, PARTIAL if said.partial else "declared")
            # A successor that is only proposed replaces nothing, unless the old record says so.
            if not said.partial and (new.status not in ("proposed", "rejected") or old.ending):
                times.append(at)
        if times:
            old.ending, old.ended_at = "superseded", earliest(*times)
        elif old.ending == "superseded":  # every successor says that it replaces only a part
            old.ending = None
    for node in drafts:
        ends_with_parent = node.status == IN_FORCE and not node.ending
        ended = nodes[node.part_of] if node.part_of and ends_with_parent else node
        final = ended.ending or node.status
        if ended.ended_at:
            yield from statuses(node.id, [(None, node.status), (ended.ended_at, final)])
        node.status = final
        yield Knowledge(**{name: getattr(node, name) for name in Knowledge.__struct_fields__})
