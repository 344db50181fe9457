"""Knowledge, as text for people."""

from collections.abc import Iterator, Mapping

from forge_assets.cli.output import closing_lines, styled, wrapped
from forge_assets.model.results import Recorded, Rows, Values
from forge_assets.model.text import one_line, plural

_INDENT = "    "


def nodes_text(result: Rows, *, in_full: bool = False) -> Iterator[str]:
    for row in result.rows:
        yield from node_text(row, in_full=in_full)
    yield from closing_lines(result)


def place(row: Mapping[str, object]) -> str:
    return f"{row['source']}:{row['line']}" if row.get("line") else str(row["source"])


def node_text(row: Values, *, in_full: bool = False) -> Iterator[str]:
    lead = (
        row.get("verdict", "").upper()
        or row.get("relation")
        or (f"{row['score']:.2f}" if "score" in row else "")
    )
    colour = {"CONFLICT": "red", "REVIEW": "yellow"}.get(lead)
    is_own_words = row.get("line") and row.get("text")
    title = one_line(row["text"], 600) if is_own_words else one_line(row["title"], 140)
    first, *more = wrapped(title, " " * (len(lead) + 1) if lead else "", _INDENT) or [""]
    yield styled(lead and f"{lead} ", colour) + styled(first.lstrip(), bold=True)
    yield from (styled(line, bold=True) for line in more)
    standing = {True: "in force", False: f"{row['status']}, not in force", None: row["status"]}
    if row["type"] == "Note":
        standing[None] = "not a rule"
    facts = [row.get("project"), row["type"], standing[row["inForce"]], place(row)]
    if (scope := row.get("scope")) and "**" not in scope:
        facts.append(f"for {one_line(', '.join(scope), 200)}")
    yield styled(
        _INDENT + " · ".join(filter(None, facts)), "yellow" if row["inForce"] is False else None
    )
    details = {
        "": row.get("reason") or (in_full and row["body"] != row["title"] and row["body"]),
        "Says: ": row.get("excerpt"),
        "Why: ": in_full and row["rationale"],
        "Replaced by ": ", ".join(row["replacedBy"]),
        "Partly replaced by ": ", ".join(row["partlyReplacedBy"]),
        "Through ": row.get("depth", 0) > 1 and row["via"],
    }
    for label, text in details.items():
        yield from wrapped(label + one_line(text, 600), _INDENT) if text else ()
    if not row["id"].endswith(row["source"]) and not row.get("line"):
        yield styled(_INDENT + row["id"], dim=True)


def contradictions_text(result: Rows) -> Iterator[str]:
    headings = {
        "stored": "Stored",
        "suspected": "Suspected (settle with --confirm A B or --dismiss A B)",
    }
    for kind, heading in headings.items():
        rows = [row for row in result.rows if row["kind"] == kind]
        if rows:
            yield from [styled(heading, bold=True), ""]
        for row in rows:
            yield from node_text(row["first"])
            yield from node_text(
                row["second"] | {"relation": row["relation"], "reason": row["reason"]}
            )
            yield ""
    yield from closing_lines(result)


def recorded_text(result: Recorded) -> Iterator[str]:
    counts = f"{plural(len(result.added), 'node')} and {plural(result.edges, 'edge')}"
    what = counts if result.added or result.edges else "it"
    yield f"Recorded {what} in {result.file}." if result.file else "That is already recorded."
    yield from (styled(f"  {node_id}") for node_id in result.ids.values())
    clashing = {row["id"] for row in result.conflicts}
    near = [*result.conflicts, *(row for row in result.similar if row["id"] not in clashing)]
    if near:
        yield from ["", "Near it, and not superseded unless you said so:"]
        yield from (line for row in near for line in node_text(row))
    yield from wrapped(result.note or "")
