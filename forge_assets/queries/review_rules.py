"""The few rules that bear most on a change."""

import re
from datetime import datetime

import msgspec

from forge_assets.code.diffs import FileDiff
from forge_assets.knowledge.rules import is_code, is_read_by, nearness
from forge_assets.knowledge.tables import IN_FORCE
from forge_assets.model.entries import AppliedRule
from forge_assets.model.paths import covers
from forge_assets.store.reader import Graph

MOST_RULES = 5
_RULES = """
SELECT k.id, k.type AS name, k.title, k.occurred_at AS "at", k.source, k.line, k.body, k.paths,
    k.scope, arg_max(e.rule, (e.confidence, e.rule)) AS rule, max(e.confidence) AS confidence
FROM knowledge k LEFT JOIN edges e ON e.src = k.id AND e.dst IN (SELECT 'File:' || unnest($paths))
WHERE k.status = $in_force AND k.type IN ('Decision', 'Constraint', 'Assumption', 'Learning')
    AND (k.paths <> [] OR k.scope <> [] OR e.rule NOT NULL) AND ("at" > $until) IS NOT TRUE
GROUP BY ALL ORDER BY k.source, k.line, k.id
"""


def bearing_rules(
    graph: Graph, diffs: list[FileDiff], agents: set[str], until: datetime
) -> list[AppliedRule]:
    """Those that name a file, then code on a changed line, then a folder, then by scope."""
    paths = [diff.path for diff in diffs]
    code = [diff for diff in diffs if is_code(diff.path)] or diffs  # notes come with any change
    words = {*re.findall(r"\w+", b"".join(diff.hunks for diff in code).decode(errors="replace"))}
    ranked = []
    for row in graph.rows(_RULES, paths=paths, in_force=IN_FORCE, until=until):
        depths = (nearness(row["scope"], diff.path) for diff in code)
        depth = max((each for each in depths if each is not None), default=None)
        named = [entry for entry in row["paths"] if any(covers(entry, d.path) for d in code)]
        is_elsewhere = not (row["rule"] or named) and (row["paths"] or depth is None)
        if is_elsewhere or not any(is_read_by(row["source"], agent) for agent in agents or {""}):
            continue
        # A plain word in backticks, such as `main`, is on some line of any change.
        spans = " ".join(row["body"].split("`")[1::2])
        quoted = words & {*re.findall(r"\w+(?:_|[a-z][A-Z])\w+", spans)}
        rank = (bool(row["rule"]), len(quoted), max(map(len, named), default=0), depth or 0)
        if not row["rule"]:
            row["rule"], row["confidence"] = ("names-folder", 0.7) if named else ("scope", 1.0)
        ranked.append((rank, row))
    ranked.sort(key=lambda pair: pair[0], reverse=True)
    # Any choice among many rules for the whole project would be by chance.
    rows = [row for rank, row in ranked if any(rank) or len(ranked) <= MOST_RULES]
    return msgspec.convert(rows[:MOST_RULES], list[AppliedRule])
