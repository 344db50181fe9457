"""The turns in which something was discussed, by meaning and by words."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from forge_assets.agents.commands.signs import sign_of
from forge_assets.knowledge.embedding import load_embedder
from forge_assets.knowledge.keywords import keywords_of
from forge_assets.memory.rows import Recalled, origin_of
from forge_assets.model.text import one_line
from forge_assets.store.reader import Graph
from forge_assets.store.snapshots import STEPS

_PASSAGE, _MOST_PASSAGES, _SHOWN = 400, 12, 300
_WORDS_WEIGHT, _LEAST, _LEAST_BY_WORDS = 0.5, 0.6, 0.42
_SPARE = 50_000
"""A view of the past asks for only some vectors, and the others must not be made again."""
_MORE_FOR_ERRORS = 0.2
"""Any error is near to talk of other errors."""
_TALKS = """
SELECT p.id, p.session_id, p.occurred_at AS "at", p.text, t.reply, c.text AS plan
FROM prompts p LEFT JOIN turns t ON t.prompt_id = p.id
    LEFT JOIN prompt_contexts c ON c.prompt_id = p.id AND c.kind = 'plan'
ORDER BY "at", p.id
"""


class _Talk(NamedTuple):
    id: str
    session_id: str
    at: datetime | None
    text: str
    reply: str | None
    plan: str | None


def discussed(graph: Graph, question: str) -> tuple[list[Recalled], str | None]:
    """The nearest first. If they were found only by words, also why."""
    talks = graph.rows_as(_Talk, _TALKS)
    parts = {text: [*_passages(text)] for t in talks for text in (t.text, t.reply, t.plan) if text}
    passages = [*dict.fromkeys(passage for each in parts.values() for passage in each)]
    if not passages:
        return [], None
    scores = keywords_of(passages, {}, graph.cache, "talks").scores(question)
    least, model = _LEAST_BY_WORDS, load_embedder()
    if not isinstance(model, str):
        vectors = model.embed_cached(passages, graph.cache / STEPS / "_talks.npz", _SPARE)
        cosines, least = (vectors @ model.embed(question)).tolist(), _LEAST
        scores = [near + _WORDS_WEIGHT * words for near, words in zip(cosines, scores, strict=True)]
    is_printed = "\n" in question or sign_of(question[:300]) not in (None, "mention")
    least += _MORE_FOR_ERRORS * (is_printed and not question.endswith("?"))
    score_of, found = dict(zip(passages, scores, strict=True)), dict[str, tuple[float, Recalled]]()
    for talk in talks:
        said = (parts.get(text or "", []) for text in (talk.text, talk.reply, talk.plan))
        best = [max(each, key=score_of.__getitem__, default="") for each in said]
        if (score := max(score_of.get(passage, 0) for passage in best)) >= least:
            text, reply, plan = (one_line(passage, _SHOWN) for passage in best)
            ids = talk.session_id, talk.id, None
            row = Recalled("turn", text, None, None, talk.at, *ids, origin_of(graph, ids[:1]))
            row.reply, row.plan = reply or None, plan or None
            found[f"{text}\n{reply}"] = score, row  # a routine is listed once, by its latest use
    rows = [row for _, row in sorted(found.values(), key=lambda pair: -pair[0])]
    return rows, model if isinstance(model, str) else None


def _passages(text: str) -> Iterator[str]:
    """A long text is about many things, and the model reads only its start."""
    passage, count = "", 0
    for sentence in re.split(r"(?<=[.?!])\s+|\n+", text):
        if passage and len(passage) + len(sentence) > _PASSAGE:
            yield passage
            passage, count = "", count + 1
        if count == _MOST_PASSAGES:
            return
        passage = f"{passage} {sentence[: 2 * _PASSAGE]}".strip()
    yield from [passage] if passage else ()
