"""The paths in instruction files that git has had, and no longer has."""

import posixpath
from itertools import accumulate

from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.code.tables import Commit
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.tables import IN_FORCE, DeadReference, Directive, Knowledge


@step(publishes=(DeadReference,))
def dead_references(directives: list[Directive], nodes: list[Knowledge], history: History) -> Rows:
    sources = {node.id: node.source for node in nodes if node.line and node.status == IN_FORCE}
    written = {node.id: node.occurred_at for node in nodes if node.type == "Constraint"}
    named = [
        d for d in directives if d.kind == "path" and d.stance != "forbids" and d.node_id in sources
    ]
    if not named:
        return
    statuses, went = dict[str, str](), dict[str, GitCommit]()
    for commit in history.commits:
        for change in commit.changes:
            statuses[change.path] = change.status
            if change.status in "DR":
                parts = (change.old_path or change.path).split("/")[:20]
                went |= dict.fromkeys(accumulate(parts, "{}/{}".format), commit)
    live = {path for path, status in statuses.items() if status != "D"} - history.renamed.keys()
    for said in named:
        path = posixpath.normpath(said.subject)
        places = (posixpath.join(posixpath.dirname(sources[said.node_id]), path), path)
        place = next((place for place in places if place in went), None)
        # An instruction may give only a part of a path, so any live path that holds it will do.
        if place and not any(f"/{path}/" in f"/{other}/" for other in live):
            commit, moved_to = went[place], history.renamed.get(place)
            moved_to = moved_to if moved_to in live else None
            # A bare name that was already gone when the rule was written is only an example.
            is_later = (at := written.get(said.node_id)) and at > commit.authored_at
            if is_later and not moved_to and "/" not in said.subject:
                continue
            removal = commit.authored_at, Commit.id_of(commit.sha)
            yield DeadReference(said.node_id, said.position, *removal, moved_to)
