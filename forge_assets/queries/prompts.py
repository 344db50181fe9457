"""Prompts in full, each with what it takes to understand one that does not stand alone."""

import re
from collections.abc import Iterable

import msgspec

from forge_assets.model.entries import ToldPrompt
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph

_SHORT_WORDS = 20
"""A shorter prompt may lean on the talk before it."""
_REQUEST_WORDS, _BARE_COMMAND_WORDS = 8, 2
_ANSWERS = re.compile(
    r"(?i)\W*(?:y(?:es|eah|ep|up)?|no(?:pe)?|ok(?:ay)?|sure|right|good|great|go|do|let'?s|continue"
    r"|proceed|agreed?|option|but|and|also|hmm*|\d+)\b"
)
_TALK = """
WITH asked AS (
    SELECT session_id, parent_session_id FROM prompts p JOIN sessions s ON s.id = session_id
    WHERE p.id IN (SELECT unnest($ids))
)
SELECT p.id, p.name, p.title, p.occurred_at AS "at", p.session_id AS sessionId, p.kind, p.text,
    s.parent_session_id AS parent, s.name AS session, s.person, s.agent,
    any_value(c.text) FILTER (c.kind = 'reply') AS answered,
    any_value(c.text) FILTER (c.kind = 'plan') AS plan
FROM prompts p JOIN sessions s ON s.id = p.session_id LEFT JOIN prompt_contexts c
    ON prompt_id = p.id
WHERE p.session_id IN (SELECT session_id FROM asked UNION SELECT parent_session_id FROM asked)
GROUP BY ALL ORDER BY "at", p.id
"""


def told_prompts(graph: Graph, ids: Iterable[str]) -> dict[str, ToldPrompt]:
    """By id, oldest first."""
    wanted = set(ids)
    talk = graph.rows(_TALK, ids=[*wanted]) if wanted else []
    return {p["id"]: _told(p, talk[:place]) for place, p in enumerate(talk) if p["id"] in wanted}


def _told(prompt: Values, before: list[Values]) -> ToldPrompt:
    own = [p for p in before if p["sessionId"] in (prompt["sessionId"], prompt["parent"])]
    leans = len(prompt["text"].split()) < _SHORT_WORDS or not _is_request(prompt)
    # A command with nothing after it, such as `/clear`, asks for no work.
    own = [p for p in own if p["kind"] != "slash" or len(p["text"].split()) > _BARE_COMMAND_WORDS]
    since = next((place for place in reversed(range(len(own))) if _begins_work(own[place])), 0)
    work = own[since:] if leans else []
    parts = {
        "request": work[0]["text"] if work else None,
        "plan": next((p["plan"] for p in reversed([*work, prompt]) if p["plan"]), None),
        "answered": prompt["answered"] if leans else None,
    }
    labels = ("The request before it", "The plan", "The agent had said")
    said = (f"{label}: {text}" for label, text in zip(labels, parts.values(), strict=True) if text)
    told = prompt | parts | {"context": "\n\n".join(said) or None}
    return msgspec.convert(told, ToldPrompt)  # which leaves out the other columns


def _is_request(prompt: Values) -> bool:
    return prompt["kind"] != "slash" and not _ANSWERS.match(prompt["text"])


def _begins_work(prompt: Values) -> bool:
    words = len(prompt["text"].split())
    return words >= _REQUEST_WORDS if _is_request(prompt) else words >= 3 * _SHORT_WORDS
