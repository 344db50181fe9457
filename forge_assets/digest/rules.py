"""New rules that proved, in the window, to work or to do harm."""

from datetime import timedelta
from functools import partial

from forge_assets.detectors.adoption import rules_in_force
from forge_assets.detectors.survey import LONG_AGO
from forge_assets.digest.context import Context, Report
from forge_assets.memory.verdicts import judge_rules
from forge_assets.model.results import RuleRow, Values
from forge_assets.model.table import key_of
from forge_assets.model.text import one_line
from forge_assets.model.times import Window

ID, TITLE = "rules", "Rules"
_NEW_FOR = timedelta(days=90)
_NEWS = {"works": "works", "harmful": "does harm"}


def report(context: Context) -> Report | None:
    graph, window = context.graph, context.window
    oldest = window.end - _NEW_FOR
    has_new = any(rule.since and rule.since >= oldest for rule in rules_in_force(graph))
    if not (has_new and context.has_sessions):
        return None
    judged = partial(judge_rules, graph, with_usage=False)
    rows = judged(Window(LONG_AGO, window.end)).rows
    proved = [r for r in rows if r["verdict"] in _NEWS and (r["since"] or LONG_AGO) >= oldest]
    earlier = judged(Window(LONG_AGO, window.start)).rows if proved else []
    known = {(row["id"], row["verdict"]) for row in earlier}
    items = context.visible([_item(r) for r in proved if (r["id"], r["verdict"]) not in known])
    if not items:
        return None
    harmful = sum(item["verdict"] == "harmful" for item in items)
    summary = f"{len(items) - harmful} proved to work, and {harmful} to do harm."
    return Report(summary, items, "warn" if harmful else "info")


def _item(row: RuleRow) -> Values:
    place, words = f"{row['path']}:{row['line']}", one_line(row["text"], 100)
    return {
        "id": f"{ID}:{key_of(row['id'])}",
        "text": f'{place} {_NEWS[row["verdict"]]}: "{words}" {row["reason"]}',
        "nodes": [row["id"]],
        "verdict": row["verdict"],
        "before": row["before"],
        "after": row["after"],
    }
