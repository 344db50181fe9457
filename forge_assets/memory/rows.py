"""A row of `recall`, and whose words it quotes."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

import msgspec

from forge_assets.store.reader import Graph

_NOT_OURS = """
SELECT id, coalesce(person, 'someone else') || if(route = 'git', ', from git', ', from a share')
    AS origin
FROM sessions WHERE route != 'log'
"""


class Recalled(msgspec.Struct, rename="camel"):
    kind: Literal["remedy", "turn"]
    text: str
    """The line that was printed, or the person's words."""
    remedy: str | None
    sessions: int | None
    last_seen: datetime | None
    session_id: str
    prompt_id: str | None
    call_id: str | None
    origin: str | None
    """Whose sessions it quotes, unless they are all from the owner's own logs."""
    command: str | None = None
    advice: str | None = None
    is_unsafe: bool = False
    reply: str | None = None
    plan: str | None = None


def origin_of(graph: Graph, sessions: Iterable[str]) -> str | None:
    others = graph.keep(_NOT_OURS, lambda: {r["id"]: r["origin"] for r in graph.rows(_NOT_OURS)})
    return "; ".join(sorted({others[key] for key in sessions if key in others})) or None
