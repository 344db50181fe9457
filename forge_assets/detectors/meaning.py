"""Which short texts mean much the same. The answer is kept, so that few commands load the model."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import msgspec

from forge_assets.engine.versions import code_version
from forge_assets.knowledge.words import stems
from forge_assets.model.errors import StoreError
from forge_assets.store.files import digest_of, read_cached, write_atomically
from forge_assets.store.snapshots import STEPS

_ROWS_AT_ONCE = 1000
_SPARE = 5000
"""Vectors that are kept though not asked for, as a view of the past asks for only some."""
Near = dict[str, dict[str, float]]


class _Kept(msgspec.Struct):
    code: str
    keys: list[str]
    """The texts' hashes, so that the file quotes none."""
    pairs: list[tuple[int, int, float]]


def neighbours(
    texts: list[str], cache: Path, name: str, least: float = 0.55
) -> tuple[Near, str | None]:
    """For each text, those that are at `least` so alike. If that is only by words, also why."""
    folder, keys = cache / STEPS, {digest_of(text): text for text in texts}  # `forget` empties it
    kept, why = read_cached(folder / f"_{name}.json", _Kept), None
    if not kept or kept.code != code_version(__name__) or not keys.keys() <= {*kept.keys}:
        pairs = _by_model([*keys.values()], folder / f"_{name}.npz", least)
        if isinstance(pairs, str):
            why, pairs = pairs, _by_words([*keys.values()], least)
        kept = _Kept(code_version(__name__), [*keys], pairs)
        with suppress(StoreError):  # a read-only project still gets its findings
            if why is None:
                write_atomically(folder / f"_{name}.json", msgspec.json.encode(kept))
    near: Near = {text: {text: 1.0} for text in texts}
    known = [keys.get(key) for key in kept.keys]
    for a, b, likeness in kept.pairs:
        if (first := known[a]) and (second := known[b]):
            near[first][second] = near[second][first] = likeness
    return near, why


def _by_model(texts: list[str], path: Path, least: float) -> list[tuple[int, int, float]] | str:
    from forge_assets.knowledge.embedding import embedded

    if isinstance(vectors := embedded(texts, path, _SPARE), str):
        return vectors
    pairs = []
    for start in range(0, len(texts), _ROWS_AT_ONCE):
        cosines = (vectors[start : start + _ROWS_AT_ONCE] @ vectors.T).astype(float).round(2)
        for a, b in zip(*(cosines >= least).nonzero(), strict=True):
            pairs += [(int(a) + start, int(b), float(cosines[a, b]))] if a + start < b else []
    return pairs


def _by_words(texts: list[str], least: float) -> list[tuple[int, int, float]]:
    """The cosine of their sets of stems, which runs on a like scale."""
    words, holders = [{*stems(text)} for text in texts], defaultdict[str, list[int]](list)
    pairs = []
    for b, own in enumerate(words):
        for a in sorted({a for word in own for a in holders[word]}):
            likeness = round(len(own & words[a]) / (len(own) * len(words[a])) ** 0.5, 2)
            pairs += [(a, b, likeness)] if likeness >= least else []
        for word in own:
            holders[word].append(b)
    return pairs
