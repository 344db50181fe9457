"""An instruction file that names a command or a path which fails, or which no longer exists."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from forge_assets.detectors import causes
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import Cause
from forge_assets.detectors.course import Clues
from forge_assets.detectors.evidence import listed, subject
from forge_assets.knowledge.tables import DeadReference
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "stale-instruction"
_FOLDERS = re.compile(r"(?<!\S)/\S*(?=(?:/[^\s/]+){3})")
"""The start of a long path, which is one machine's."""
_DEAD = """
SELECT k.id, k.source, d.line, d.subject, moved_to, commit_id, r.occurred_at
FROM dead_references r JOIN directives d USING (node_id, position) JOIN knowledge k
    ON k.id = node_id
WHERE r.occurred_at <= $end ORDER BY k.source, d.line, d.subject
"""


@detector(NAME, DeadReference, *causes.READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    reported = set()
    for cause, line in causes.faults(graph, window, graph.settings.detectors.stale_min_sessions):
        if line and line["subject"] not in reported:
            reported.add(line["subject"])
            yield _failing(graph, cause, line)
    dead = graph.rows(_DEAD, end=window.end) if graph.has(DeadReference) else []
    unmet = (row for row in dead if row["subject"] not in reported)
    for source, rows in groupby(unmet, itemgetter("source")):
        yield _gone(source, [*{row["subject"]: row for row in rows}.values()])


def _failing(graph: Graph, cause: Cause, line: Values) -> Finding:
    place, reach = f"{line['source']}:{line['line']}", cause.reach
    title = f"{place} names {line['subject']}, which failed for agents {reach.in_sessions}"
    finding = reach.finding(
        NAME,
        subject(line["subject"], line["source"]),
        title,
        title,
        detail=f'The last got "{one_line(_FOLDERS.sub("…", cause.rows[-1]["line"]), 200)}".',
        evidence={"file": line["source"], "line": line["line"], "subject": line["subject"]},
        suggested_action=f"Correct {place}, or remove it.",
        nodes=[line["id"]],
    )
    # A path that is still named, and still not there, will mislead the next agent too.
    chances = [] if line["kind"] == "path" else cause.chances(graph)
    return reach.completed(finding, chances, Clues([line["subject"]]))


def _gone(source: str, rows: list[Values]) -> Finding:
    first = rows[0]
    title = f"{source}:{first['line']} names {first['subject']}, which no longer exists"
    fates = [
        f"line {r['line']}: {r['subject']} "
        + (f"is now {r['moved_to']}" if r["moved_to"] else "is gone")
        for r in rows
    ]
    return Finding(
        id=f"{NAME}:{subject(source)}",
        detector=NAME,
        severity="medium" if len(rows) > 2 else "low",
        title=title + (f", and {plural(len(rows) - 1, 'more such path')}" if rows[1:] else ""),
        detail=f"At {listed(fates, 5)}.",
        evidence={
            "file": source,
            "line": first["line"],
            "subject": first["subject"],
            "paths": [
                {"line": r["line"], "path": r["subject"], "movedTo": r["moved_to"]} for r in rows
            ],
        },
        suggested_action=f"Bring {source} up to date, before an agent goes looking.",
        nodes=list(dict.fromkeys(r[key] for key in ("id", "commit_id") for r in rows)),
        first_seen=min(row["occurred_at"] for row in rows),
        last_seen=max(row["occurred_at"] for row in rows),
    )
