"""Weighs the evidence, and ties each commit to the session and the prompts behind it.

Most commits have evidence in one shard, and are settled there. Only the rest need a second look.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from operator import attrgetter

from msgspec.structs import astuple, replace

from forge_assets.agents.steps.commit_evidence import Claimed
from forge_assets.agents.steps.timeline import MANY_LINES, Evidence, Rule
from forge_assets.code.tables import Commit
from forge_assets.engine.step import Rows, step
from forge_assets.model.edges import Edge, link
from forge_assets.model.table import Row, merged_by_key

_CONFIDENCE: dict[Rule, float] = {
    "checkpoint": 1.0,
    "commit-output": 1.0,
    "commit-message": 0.9,
    "commit-time": 0.8,
    "same-lines": 0.9,
    "edited-files": 0.6,
    "open-session": 0.4,
}
SHARE, FEW_LINES = 0.2, 3
"""A session has a part in a commit if it wrote this share of it, or many lines.

If no session did, a few lines are enough.
"""


class Contested(Row):
    """A commit that several shards have evidence about."""

    table = "contested_commits"
    sha: str


class ContestedEvidence(Evidence):
    """The evidence that a shard cannot weigh alone."""

    table = "contested_evidence"


class Produced(Edge):
    """A link to a commit that one shard settled. `commit_links` reads these, not every edge."""

    table = "settled_links"


class ContestedProduced(Edge):
    """A link to a contested commit."""

    table = "contested_links"


@step(writes=(Contested,))
def contested_commits(claims: list[Claimed]) -> Rows:
    counts = Counter(claim.sha for claim in claims)
    return [Contested(sha) for sha in sorted(counts) if counts[sha] > 1]


@step(writes=(ContestedEvidence, Produced), adds=(Edge,), per_shard=True)
def session_commits(evidence: list[Evidence], contested: list[Contested]) -> Rows:
    shas = {commit.sha for commit in contested}
    yield from _also_as(Produced, _links(each for each in evidence if each.sha not in shas))
    yield from (ContestedEvidence(*astuple(reason)) for reason in evidence if reason.sha in shas)


@step(writes=(ContestedProduced,), adds=(Edge,))
def contested_session_commits(evidence: list[ContestedEvidence]) -> Rows:
    """The session and the prompts that produced each contested commit."""
    return _also_as(ContestedProduced, _links(evidence))


def _also_as(table: type[Edge], links: Iterable[Edge]) -> Rows:
    merged = merged_by_key(Edge, [*links])
    return [*merged, *(table(*astuple(edge)) for edge in merged)]


def _links(evidence: Iterable[Evidence]) -> Iterator[Edge]:
    by_commit: dict[str, dict[Rule, list[Evidence]]] = defaultdict(lambda: defaultdict(list))
    for reason in sorted(evidence, key=attrgetter("sha", "at", "call_id")):
        by_commit[reason.sha][reason.rule].append(reason)
    for sha, reasons in by_commit.items():
        edits, written = reasons["edited-files"], _still_standing(reasons["same-lines"])
        writers, maker = _writers(written), _maker(reasons)
        recorded = reasons["checkpoint"]
        # Only a commit that no call made, and whose lines say nothing, is judged by its files.
        if not (maker or writers or recorded):
            maker = _main_editor(edits)
            writers = [] if maker else _writers(written, many=FEW_LINES)
            maker = maker or (None if writers else _only_one(reasons["open-session"]))
        for best in filter(None, [maker, *writers, *recorded]):
            at = max(best.authored_at, best.at)
            own = [e for e in written if e.session_id == best.session_id]
            own = own or [e for e in edits if e.session_id == best.session_id]
            prompts = [] if best.rule == "open-session" else [best, *own]
            for src, rule in [
                (best.session_id, best.rule),
                *((r.prompt_id, r.rule) for r in prompts),
            ]:
                if src:
                    yield link(src, "produced", Commit.id_of(sha), at, rule, _CONFIDENCE[rule])


def _still_standing(edits: list[Evidence]) -> list[Evidence]:
    """Where several edits wrote one line, it is the last one's."""
    taken, standing = set[tuple[float, int]](), []
    for edit in reversed(edits):
        if lines := [line for line in edit.lines if (edit.rank, line) not in taken]:
            taken |= {(edit.rank, line) for line in lines}
            standing.append(replace(edit, lines=lines))
    return standing[::-1]


def _writers(edits: list[Evidence], many: int = MANY_LINES) -> list[Evidence]:
    """The last edit of each session that wrote a fair part of a commit. A squash has several."""
    counts = Counter[str]()
    for edit in edits:
        counts[edit.session_id] += len(edit.lines)
    return [
        edit
        for session_id, edit in {edit.session_id: edit for edit in edits}.items()
        if counts[session_id] >= min(SHARE * edit.all_lines, many)
    ]


def _maker(reasons: dict[Rule, list[Evidence]]) -> Evidence | None:
    if named := reasons["commit-output"] or reasons["commit-message"]:
        return min(named, key=attrgetter("rank"))
    editors = {edit.session_id for edit in reasons["edited-files"]}
    reworded = [
        call for call in reasons["commit-time"] if call.session_id in editors or not editors
    ]
    return reworded[-1] if reworded else None


def _main_editor(edits: list[Evidence]) -> Evidence | None:
    """The last edit by the session that last edited the most files, if that is a fair share."""
    by_session: dict[str, list[Evidence]] = defaultdict(list)
    for _, last in sorted({edit.rank: edit for edit in edits}.items()):
        by_session[last.session_id].append(last)
    best = max(by_session.values(), key=len, default=[])
    return max(best, key=attrgetter("at")) if best and 3 * len(best) >= best[0].files else None


def _only_one(sessions: list[Evidence]) -> Evidence | None:
    likeliest = [session for session in sessions if session.rank == 0] or sessions
    return likeliest[0] if len(likeliest) == 1 else None
