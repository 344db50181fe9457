"""A searchable view of the knowledge in one snapshot."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from forge_assets.knowledge.conflicts import can_overlap, conflict, is_in_scope
from forge_assets.knowledge.embedding import Embedder, Vectors, load_embedder
from forge_assets.knowledge.keywords import Keywords, keywords_of
from forge_assets.knowledge.standing import Described, Standings
from forge_assets.knowledge.tables import IN_FORCE, Knowledge
from forge_assets.model.text import one_line
from forge_assets.store.reader import Graph
from forge_assets.text.patterns import lazy

BINDING = ("Decision", "Constraint", "Requirement", "Assumption")
WORTH_REVIEW, WORTH_SUSPECTING = 0.1, 0.5
EXACT_MATCH = 0.4
_MANY_IN_A_FILE = ("recorded", "instructions", "adr")
# A rule that has left its instruction file is kept for `--as-of`, and only clutters a search.
_NODES = "FROM knowledge WHERE NOT (origin = 'instructions' AND status = 'ended') ORDER BY id"
_IDENTIFIER = lazy(r"[\w./-]*(?:[a-z][A-Z]|\w[_./]\w|[A-Za-z]-?\d)[\w./-]*\w|\b\d{4}\b")
Verdict = Literal["conflict", "review"]


class Hit(Described):
    score: float
    excerpt: str | None
    """The start of a note, whose title is only its heading."""


class Judged(Hit):
    verdict: Verdict
    reason: str | None
    text: str
    scope: list[str] | None


class Index:
    def __init__(self, graph: Graph, cache_folder: Path) -> None:
        self.nodes = graph.rows_as(Knowledge, _NODES)
        self._cache_folder = cache_folder
        self._describe = Standings(graph).describe
        self._texts = [_text(node) for node in self.nodes]
        self._haystacks = [f"{node.id} {_text(node)}".lower() for node in self.nodes]
        # A rule that ended with its plan is rarely what a question is after.
        ended = [node.status == "ended" for node in self.nodes]
        self._weights = np.where(ended, 0.6, 1).astype(np.float32)
        self._weights[[node.type == "Note" for node in self.nodes]] *= 0.9  # a rule comes first
        model = load_embedder() if self.nodes else None
        self.note = model if isinstance(model, str) else None
        """Why the search is by keywords, if it is."""
        self._embed: Callable[[str], Vectors] | None = None
        if isinstance(model, Embedder):
            self._embed = lru_cache(4096)(model.embed)
            self._vectors = model.embed_cached(self._texts, cache_folder / "embeddings.npz")

    @cached_property
    def _keywords(self) -> Keywords:
        binding = {p: _said(node) for p, node in enumerate(self.nodes) if _is_binding(node)}
        return keywords_of(self._texts, binding, self._cache_folder)

    def keyword_scores(self, text: str) -> Vectors:
        return np.array(self._keywords.scores(text), np.float32)

    def relevance(self, text: str) -> Vectors:
        """A cosine, or a keyword score on a like scale, and a bonus for a shared identifier."""
        scores = self._vectors @ self._embed(text) if self._embed else self.keyword_scores(text)
        for identifier in {found.lower() for found in _IDENTIFIER.findall(text[:2000])}:
            holders = [identifier in haystack for haystack in self._haystacks]
            bonus = np.float32(EXACT_MATCH / math.sqrt(sum(holders) or 1))
            scores = scores + bonus * np.array(holders, np.float32)
        return scores

    def search(self, text: str, kind: str | None, limit: int) -> list[Hit]:
        """With no type asked for, a record stands for its parts, so that each shows once."""
        scores = self.relevance(text) * self._weights
        rows, seen = [], set()
        for position in np.argsort(-scores, kind="stable"):
            node = self.nodes[position]
            is_record = not node.part_of and node.type != "Entity"
            wanted = node.type == kind if kind else is_record
            is_repeat = node.origin == "plan" and self._texts[position] in seen
            seen.add(self._texts[position])
            if wanted and not is_repeat and (self._embed or scores[position] > 0):
                rows.append(self._hit(node, float(scores[position])))
            if len(rows) == limit:
                break
        return rows

    def check(self, text: str, limit: int) -> list[Judged]:
        """The statements in force that are nearest to a proposal, after any that it breaks."""
        scores, rows = self.relevance(text), list[Judged]()
        at_risk = {p for p, triggers in self._keywords.triggers.items() if triggers.are_in(text)}
        for position in np.argsort(-scores, kind="stable"):
            node, score = self.nodes[position], float(scores[position])
            reason = conflict(_said(node), text) if position in at_risk else None
            if reason or (_is_binding(node) and score >= WORTH_REVIEW and len(rows) < limit):
                reason = reason if reason and is_in_scope(node.scope, text) else None
                verdict: Verdict = "conflict" if reason else "review"
                hit, body, scope = self._hit(node, score), node.body, node.scope
                rows.append(Judged(**hit, verdict=verdict, reason=reason, text=body, scope=scope))
        return sorted(rows, key=lambda row: row["verdict"] != "conflict")[:limit]

    def suspects(self) -> Iterator[tuple[Described, Described, str]]:
        """Pairs in force where one breaks the other, as `check` would say. The newer is second."""
        binding = [p for p, node in enumerate(self.nodes) if _is_binding(node) and not node.part_of]
        seen = set()
        for position in sorted(self._keywords.triggers.keys() & binding):
            limiting = self.nodes[position]
            if self._embed:
                scores = (self._vectors @ self._vectors[position])[binding]
            else:
                scores = self.keyword_scores(limiting.title)[binding]
            for near in np.argsort(-scores, kind="stable")[:6]:
                other = self.nodes[binding[near]]
                old, new = sorted((limiting, other), key=lambda n: (str(n.occurred_at), n.id))
                is_near = scores[near] >= WORTH_SUSPECTING and _can_clash(old, new)
                reason = conflict(_said(limiting), _said(other)) if is_near else None
                if reason and (old.id, new.id) not in seen:
                    seen.add((old.id, new.id))
                    yield self._describe(old), self._describe(new), reason

    def _hit(self, node: Knowledge, score: float) -> Hit:
        excerpt = one_line(node.body, 400) if node.type == "Note" else None
        return Hit(**self._describe(node), score=round(score, 4), excerpt=excerpt)


def index_of(graph: Graph, cache_folder: Path) -> Index:
    return graph.keep(Index, lambda: Index(graph, cache_folder))


def _said(node: Knowledge) -> str:
    """A statement's body, after its title unless that is only the body's start."""
    title = node.title.rstrip("…")
    is_start = " ".join(node.body.split()).startswith(title)
    return node.body if is_start else f"{title}\n{node.body}"


def _text(node: Knowledge) -> str:
    topic = (node.heading or "").rpartition(" › ")[2] if node.type != "Note" else ""
    return "\n".join(filter(None, [_said(node), node.context or node.rationale, topic]))


def _is_binding(node: Knowledge) -> bool:
    return node.status == IN_FORCE and node.type in BINDING


def _can_clash(a: Knowledge, b: Knowledge) -> bool:
    """One record does not clash with itself, and two plans' own rules never meet."""
    same_file = a.source == b.source and a.origin not in _MANY_IN_A_FILE
    same_record = same_file or (a.part_of or a.id) == (b.part_of or b.id)
    plans_own = [node.phase_id and node.type != "Decision" for node in (a, b)]
    are_apart = any(plans_own) and a.phase_id and b.phase_id
    return not (same_record or are_apart) and can_overlap(a.scope, b.scope)
