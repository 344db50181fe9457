"""The paths in instruction files that git has had, and no longer has."""

import posixpath

from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.code.tables import Commit
from forge_assets.engine.step import Rows, step
from forge_assets.knowledge.tables import IN_FORCE, DeadReference, Directive, Knowledge


@step(publishes=(DeadReference,))
def dead_references(directives: list[Directive], nodes: list[Knowledge], history: History) -> Rows:
    sources = {node.id: node.source for node in nodes if node.line and node.status == IN_FORCE}
    named = [
        d for d in directives if d.kind == "path" and d.stance != "forbids" and d.node_id in sources
    ]
    if not named:
        return
    last = {
        change.path: (commit, change.status)
        for commit in history.commits
        for change in commit.changes
    }
    live = {path for path, (_, status) in last.items() if status != "D"} - history.renamed.keys()
    # An instruction may give only the end of a path, so any live path that ends so will do.
    endings = {
        "/".join(parts[a:b]) for parts in map(_parts, live) for a, b in _stretches(len(parts))
    }
    went: dict[str, GitCommit] = {}
    for commit in history.commits:
        for change in (change for change in commit.changes if change.status in "DR"):
            parts = _parts(change.old_path or change.path)
            went |= {"/".join(parts[:end]): commit for end in range(1, len(parts) + 1)}
    for said in named:
        path = posixpath.normpath(said.subject)
        places = (posixpath.join(posixpath.dirname(sources[said.node_id]), path), path)
        place = next((place for place in places if place in went), None)
        if place and path not in endings:
            commit, moved_to = went[place], history.renamed.get(place)
            moved_to = moved_to if moved_to in live else None
            yield DeadReference(
                said.node_id, said.position, commit.authored_at, Commit.id_of(commit.sha), moved_to
            )


def _parts(path: str) -> list[str]:
    return path.split("/")[:20]


def _stretches(count: int) -> list[tuple[int, int]]:
    return [(start, end) for end in range(1, count + 1) for start in range(end)]
