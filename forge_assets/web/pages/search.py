"""Where were these words said? A result holds every one of them."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from forge_assets.model.results import Values
from forge_assets.model.table import key_of, type_of
from forge_assets.model.text import one_line, printable
from forge_assets.queries.text_search import hits_where
from forge_assets.web.pages.decisions import standings
from forge_assets.web.pages.findings import patterns_in
from forge_assets.web.pages.sessions import all_sessions
from forge_assets.web.prose import unmarked
from forge_assets.web.site import Page, Paged, Query, Site, kept
from forge_assets.web.words import STATUSES, kind, url

_SHOWN, _SNIPPET, _MAX_WORDS, _BY_MEANING = 5, 220, 12, 20
_HAS_ALL = "list_bool_and([contains(lower({}), word) FOR word IN $words])"
_SAID = hits_where(_HAS_ALL.format("text")) + 'ORDER BY "at" DESC, h.id, kind, text'
_ATTEMPTS = f"""
SELECT DISTINCT slice_id, occurred_at, error FROM attempts
WHERE {_HAS_ALL.format("error")} ORDER BY occurred_at DESC, slice_id
"""
_FILES = f"SELECT id, path FROM files WHERE {_HAS_ALL.format('path')} ORDER BY length(path), path"
_OTHERS = " UNION ALL ".join(
    f"SELECT id, name, title, occurred_at FROM {table} WHERE "
    + _HAS_ALL.format("name || ' ' || title")
    for table in ("commits", "phases", "slices", "runs", "bugs", "incidents")
)


def _holds(words: list[str], *texts: str | None) -> bool:
    text = " ".join(filter(None, texts)).lower()
    return all(word in text for word in words)


def _findings(site: Site, words: list[str]) -> Iterator[Values]:
    period, hidden = site.whole_period(), site.hidden()
    for found in patterns_in(site, period.window).patterns:
        if _holds(words, found.title, found.detail, found.suggested_action):
            href = url("/finding", period.scope, id=found.id)
            state = "suppressed" if found.is_among(hidden) else found.state
            about = f"{state}, counted over all time"
            yield {"href": href, "text": found.title, "at": found.last_seen, "about": about}


@kept
def _hits(site: Site, words: tuple[str, ...]) -> list[Values]:
    return site.rows(_SAID, words=[*words])


def _said(kinds: str, site: Site, words: list[str]) -> Iterator[Values]:
    """A call's own page has all that it printed, and leads on to its turn."""
    for row in (row for row in _hits(site, tuple(words)) if row["kind"] in kinds.split()):
        turn = f"{url('/node', id=row['sessionId'])}#{row['promptId'] or 'start'}"
        href = turn if row["id"] == row["promptId"] else url("/node", id=row["id"])
        yield {"href": href, "text": row["text"], "at": row["at"], "about": row["person"]}


def _sessions(site: Site, words: list[str]) -> Iterator[Values]:
    for key, row in all_sessions(site).items():
        about = _listed(row["person"], row["branch"])
        said = row["title"], key_of(key), row["person"], row["branch"]
        if key == row["id"] and _holds(words, *said):
            yield _node(key, row["title"], row["startedAt"], about)


def _failures(site: Site, words: list[str]) -> Iterator[Values]:
    yield from _said("error", site, words)
    for row in site.rows(_ATTEMPTS, words=words):
        yield _node(row["slice_id"], row["error"], row["occurred_at"])


def _files(site: Site, words: list[str]) -> Iterator[Values]:
    return (_node(row["id"], row["path"]) for row in site.rows(_FILES, words=words))


def _statements(site: Site, words: list[str]) -> Iterator[Values]:
    found = (r for r in standings(site).values() if _holds(words, r["name"], r["title"], r["body"]))
    for row in sorted(found, key=lambda row: (not row["inForce"], row["type"] != "Decision")):
        title = row["title"]
        yield _statement(row, title if _holds(words, title) else f"{title}: {row['body']}")


def _statement(row: Values, text: str) -> Values:
    status = STATUSES.get(row["status"], row["status"]) if row["inForce"] is not None else None
    return _node(row["id"], text, None, _listed(kind(row["type"]), status, row["source"]))


def _listed(*facts: str | None) -> str:
    return ", ".join(filter(None, facts))


def _others(site: Site, words: list[str]) -> Iterator[Values]:
    for row in site.rows(f"{_OTHERS} ORDER BY occurred_at DESC, id", words=words):
        about = f"{kind(type_of(row['id']))} {one_line(row['name'], 40)}"
        yield _node(row["id"], row["title"], row["occurred_at"], about)


def _recalled(row: Values) -> Values:
    href = f"{url('/node', id=row['sessionId'])}#{row['promptId'] or ''}"
    about = ": ".join(filter(None, (row["origin"], row["remedy"] or row["reply"] or row["plan"])))
    return {"href": href, "text": row["text"], "at": row["lastSeen"], "about": about}


def _node(node_id: str, text: str, at: object = None, about: str | None = None) -> Values:
    return {"href": url("/node", id=node_id), "text": text, "at": at, "about": about}


KINDS: dict[str, tuple[str, Callable[[Site, list[str]], Iterator[Values]]]] = {
    "findings": ("Findings", _findings),
    "prompts": ("Prompts", partial(_said, "prompt")),
    "replies": ("Replies and plans", partial(_said, "reply plan")),
    "refusals": ("Reasons for refusing a call", partial(_said, "refusal")),
    "sessions": ("Sessions", _sessions),
    "failures": ("What failed commands printed", _failures),
    "files": ("Files", _files),
    "rules": ("Rules and decisions", _statements),
    "others": ("Commits, plans and bugs", _others),
    "calls": ("Calls and other output", partial(_said, "call output")),
}


def search(site: Site, query: Query) -> Page:
    text, only = printable(query.get("q", "")).strip()[:500], query.get("in")
    typed = ("".join(parts).strip() for parts in re.findall(r'"([^"]+)"|([^\s"]+)', text.lower()))
    words = [word for word in typed if word][:_MAX_WORDS]
    hits: dict[str, tuple[str, list[Values]]] = {}
    note = None
    if words and only in (None, "recall"):  # only a search that asks for it loads the model
        recalled = site.project.recall(text, limit=_BY_MEANING, errors_only=not only)
        hits["recall"] = "What earlier sessions learnt", [*map(_recalled, recalled.rows)]
        note = recalled.note if only and recalled.rows else None
    if words and only == "meaning":
        near = site.project.knowledge.ask(text, limit=_BY_MEANING).rows
        hits[only] = "Rules and decisions, by meaning", [_statement(r, r["title"]) for r in near]
    elif words and only != "recall":
        for key in [only] if only in KINDS else KINDS:
            heading, find = KINDS[key]
            hits[key] = heading, [*find(site, words)]
    groups = []
    for key, (heading, rows) in hits.items():
        paged = Paged.of(rows, query) if key == only else Paged(rows[:_SHOWN], 1, 1, len(rows))
        shown = [row | {"parts": _snippet(unmarked(row["text"]), words)} for row in paged.rows]
        groups += [(key, heading, paged._replace(rows=shown))] if rows else []
    values = {"q": text, "groups": groups, "note": note, "only": only if only in hits else None}
    return Page("search", values)


def _snippet(text: str, words: list[str]) -> list[str]:
    """The text round the first match, split so that every second part is a match."""
    pattern, text = re.compile(f"({'|'.join(map(re.escape, words))})", re.I), " ".join(text.split())
    found = pattern.search(text)
    start = max(found.start() - _SNIPPET // 3, 0) if found and found.end() > _SNIPPET - 20 else 0
    start += text[start : start + 20].find(" ") + 1 if start else 0  # not inside a word
    shown = one_line(text[start : start + 2 * _SNIPPET], _SNIPPET)
    return pattern.split(f"…{shown}" if start else shown)
