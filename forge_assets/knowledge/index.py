"""A searchable view of the knowledge in one snapshot."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from forge_assets.knowledge.conflicts import conflict
from forge_assets.knowledge.embedding import Embedder, Vectors, load_embedder
from forge_assets.knowledge.standing import Described, Standings
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.knowledge.words import stems
from forge_assets.model.results import Values
from forge_assets.model.text import one_line
from forge_assets.store.reader import Graph

BINDING = ("Decision", "Constraint", "Requirement", "Assumption")
WORTH_REVIEW, WORTH_SUSPECTING = 0.2, 0.5
EXACT_MATCH = 0.4
_JUDGED, _SENTENCES = 25, 8
_IDENTIFIER = re.compile(r"[\w./-]*(?:[a-z][A-Z]|\w[_./]\w|[A-Za-z]-?\d)[\w./-]*\w|\b\d{4}\b")


class Hit(Described):
    score: float


class Judged(Hit):
    verdict: Literal["conflict", "review"]
    reason: str | None


class Index:
    def __init__(self, graph: Graph, cache_folder: Path) -> None:
        self.nodes = graph.rows("FROM knowledge ORDER BY id")
        self._describe = Standings(graph).describe
        self._texts = [_text(node) for node in self.nodes]
        self._haystacks = [f"{node['id']} {_text(node)}".lower() for node in self.nodes]
        # A rule that ended with its plan is rarely what a question is after.
        ended = [node["status"] == "ended" for node in self.nodes]
        self._weights = np.where(ended, 0.6, 1).astype(np.float32)
        model = load_embedder() if self.nodes else ""
        self.note = model or None if isinstance(model, str) else None
        """Why the search is by keywords, if it is."""
        self._embed: Callable[[str], Vectors] | None = (
            lru_cache(4096)(model.embed) if isinstance(model, Embedder) else None
        )
        if isinstance(model, Embedder):
            self._vectors: Vectors = model.embed_cached(self._texts, cache_folder)

    def scores(self, text: str) -> Vectors:
        """How close each node is to a text: a cosine, or a keyword score on a like scale."""
        if self._embed is None:
            return self._keyword_scores(text)
        return self._vectors @ self._embed(text)

    @cached_property
    def _postings(self) -> dict[str, list[tuple[int, float]]]:
        counts = [Counter(stems(text)) for text in self._texts]
        usual = sum(words.total() for words in counts) / max(len(counts), 1) or 1
        postings = defaultdict(list)
        for position, words in enumerate(counts):
            damping = 0.3 + 0.9 * words.total() / usual
            for word, count in words.items():
                postings[word].append((position, count / (count + damping)))
        return postings

    def _keyword_scores(self, text: str) -> Vectors:
        """BM25, as a share of the most that the query could score."""
        scores, most = np.zeros(len(self.nodes), np.float32), 0.0
        for word in set(stems(text)):
            found = self._postings.get(word, [])
            rarity = math.log(1 + (len(self.nodes) + 1) / (max(len(found), 1) + 0.5))
            most += rarity
            for position, weight in found:
                scores[position] += rarity * weight
        return np.asarray(np.minimum(2 * scores / (most or 1), 1), np.float32)

    def search(self, text: str, types: tuple[str, ...], limit: int) -> list[Hit]:
        """With no types asked for, a record stands for its parts, so that each shows once."""
        scores = self.scores(text)
        for identifier in {found.lower() for found in _IDENTIFIER.findall(text[:2000])}:
            holders = [identifier in haystack for haystack in self._haystacks]
            bonus = np.float32(EXACT_MATCH / math.sqrt(sum(holders) or 1))
            scores = scores + bonus * np.array(holders, np.float32)
        scores = scores * self._weights
        rows, seen = [], set()
        for position in np.argsort(-scores, kind="stable"):
            node = self.nodes[position]
            is_record = not node["part_of"] and node["type"] != "Entity"
            wanted = node["type"] in types if types else is_record
            is_repeat = node["origin"] == "plan" and self._texts[position] in seen
            seen.add(self._texts[position])
            if wanted and not is_repeat and (self._embed or scores[position] > 0):
                rows.append(self._hit(node, float(scores[position])))
            if len(rows) == limit:
                break
        return rows

    def check(self, text: str, limit: int) -> list[Judged]:
        """The statements in force that a proposal may break: conflicts first, then near ones."""
        scores, proposed = self.scores(text), _sentences(text)
        nearest = [p for p in np.argsort(-scores, kind="stable") if _is_binding(self.nodes[p])]
        rows = []
        for position in nearest[: max(_JUDGED, limit)]:
            node, score = self.nodes[position], float(scores[position])
            reason = self._judge(node, proposed) if score > WORTH_REVIEW / 2 else None
            if reason or score >= WORTH_REVIEW:
                hit = self._hit(node, score)
                rows.append(
                    Judged(**hit, verdict="conflict" if reason else "review", reason=reason)
                )
        return sorted(rows, key=lambda row: row["verdict"])[:limit]

    def suspects(self) -> Iterator[tuple[Described, Described, str]]:
        """Pairs in force, from different records, that seem to conflict. The newer is second."""
        binding = [
            p for p, node in enumerate(self.nodes) if _is_binding(node) and not node["part_of"]
        ]
        seen = set()
        for position in binding:
            scores = (
                self._vectors @ self._vectors[position]
                if self._embed
                else self.scores(self.nodes[position]["title"])
            )[binding]
            for near in np.argsort(-scores, kind="stable")[:6]:
                pair = sorted(
                    (self.nodes[position], self.nodes[binding[near]]),
                    key=lambda n: (str(n["occurred_at"]), n["id"]),
                )
                key = (pair[0]["id"], pair[1]["id"])
                if scores[near] >= WORTH_SUSPECTING and key not in seen and _can_clash(*pair):
                    seen.add(key)
                    if reason := self._judge(pair[0], _statements(pair[1])):
                        yield self._describe(pair[0]), self._describe(pair[1]), reason

    def _judge(self, node: Values, proposed: list[str]) -> str | None:
        for old in _statements(node):
            for new in proposed:
                # Asking with full similarity first spares an embedding for most pairs.
                if conflict(old, new, 1) and (
                    reason := conflict(old, new, self._similarity(old, new))
                ):
                    return f'{reason} On record: "{one_line(old, 160)}"'
        return None

    def _similarity(self, a: str, b: str) -> float:
        if self._embed:
            return float(self._embed(a) @ self._embed(b))
        ours, theirs = set(stems(a)), set(stems(b))
        return len(ours & theirs) / max(min(len(ours), len(theirs)), 1)

    def _hit(self, node: Values, score: float) -> Hit:
        return Hit(**self._describe(node), score=round(score, 4))


def _text(node: Values) -> str:
    title = "" if node["body"].startswith(node["title"].rstrip("…")) else node["title"]
    return "\n".join(filter(None, [title, node["body"], node["context"] or node["rationale"]]))


def _sentences(text: str) -> list[str]:
    parts = re.split(r"(?<=[.!?])\s+(?=[A-Z])|\n+", text[:4000])
    return [part.strip()[:400] for part in parts if len(part.split()) > 1][:_SENTENCES]


def _statements(node: Values) -> list[str]:
    return list(dict.fromkeys(_sentences(f"{node['title']}\n{node['body']}")))


def _is_binding(node: Values) -> bool:
    return node["status"] == IN_FORCE and node["type"] in BINDING


def _can_clash(a: Values, b: Values) -> bool:
    """One record does not clash with itself, and two plans' own rules never meet."""
    same_record = a is b or (a["source"] == b["source"] and a["origin"] != "recorded")
    plans_own = [node["phase_id"] and node["type"] != "Decision" for node in (a, b)]
    return not same_record and not (any(plans_own) and a["phase_id"] and b["phase_id"])
