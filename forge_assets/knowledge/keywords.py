"""What the statements' words say without a model. It is kept in a file, as it is slow to make."""

import math
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.knowledge.conflicts import Triggers, triggers_of
from forge_assets.knowledge.words import stems
from forge_assets.model.errors import StoreError
from forge_assets.store.files import digest_of, read_cached, write_atomically
from forge_assets.store.snapshots import STEPS


class Keywords(msgspec.Struct):
    basis: str
    size: int
    postings: dict[str, list[tuple[int, float]]]
    """By a stem's hash, so that the file quotes no text: where it stands, and its weight there."""
    triggers: dict[int, Triggers]
    """For each statement that a proposal can be shown to break."""

    def scores(self, text: str) -> list[float]:
        """BM25, as a share of the most that the query could score."""
        scores, most = [0.0] * self.size, 0.0
        for word in dict.fromkeys(stems(text)):
            found = self.postings.get(digest_of(word), [])
            rarity = math.log(1 + (self.size + 1) / (max(len(found), 1) + 0.5))
            most += rarity
            for position, weight in found:
                scores[position] += rarity * weight
        return [min(2 * score / (most or 1), 1) for score in scores]


def keywords_of(
    texts: list[str], binding: dict[int, str], cache_folder: Path, name: str = "keywords"
) -> Keywords:
    """`binding` has what each statement in force says, by its place among the texts."""
    path = cache_folder / STEPS / f"_{name}.json"  # there, `forget` discards it
    basis = digest_of([code_version(__name__), texts, binding])
    if (kept := read_cached(path, Keywords)) and kept.basis == basis:
        return kept
    counts = [Counter(stems(text)) for text in texts]
    usual = sum(words.total() for words in counts) / max(len(counts), 1) or 1
    postings = defaultdict(list)
    for position, words in enumerate(counts):
        damping = 0.3 + 0.9 * words.total() / usual
        for word, count in words.items():
            postings[word].append((position, count / (count + damping)))
    triggers = {place: found for place, said in binding.items() if (found := triggers_of(said))}
    made = Keywords(basis, len(texts), {digest_of(w): at for w, at in postings.items()}, triggers)
    with suppress(StoreError):  # a read-only project can still be searched
        write_atomically(path, msgspec.json.encode(made))
    return made
