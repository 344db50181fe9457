"""One lint, type or format rule that keeps catching agents."""

import re
from collections import Counter
from collections.abc import Iterator
from operator import attrgetter

from forge_assets.detectors import causes
from forge_assets.detectors.base import detector
from forge_assets.detectors.causes import Cause
from forge_assets.detectors.course import Clues
from forge_assets.detectors.evidence import subject
from forge_assets.model.results import Finding
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "lint-rule-recurrence"
_FRAME = re.compile(r"^\S+[:(]\d+\S* +(?:- )?|^\d+:\d+ +\w+ +|\b(?:error|warning): +|\s+\(\w+\)$")
_PARTICULARS = re.compile(r"^((?:\S+ ){4,}?\S+): .*")
_CONFIGS = r"(?i)lint|golangci|clippy|ruff|biome|tsconfig"


@detector(NAME, *causes.READS, most=attrgetter("lint_max_rules"))
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    for cause in causes.causes(graph, window, ["lint"], graph.settings.detectors.lint_min_sessions):
        yield _finding(graph, window, cause)


def _finding(graph: Graph, window: Window, cause: Cause) -> Finding:
    rule, reach, chances = cause.subject, cause.reach, [*cause.chances(graph)]
    checked = {c.session_id for c in chances if window.start <= c.at <= window.end}
    checked |= {*reach.session_ids}
    messages = Counter(
        _PARTICULARS.sub(r"\1", _FRAME.sub("", row["line"]))
        for row in cause.rows
        if row["line"][0] not in "*="
    )
    message = one_line(max(messages, key=messages.__getitem__, default=""), 140)
    share = f"{len(reach.session_ids)} of the {plural(len(checked), 'session')} that ran it"
    title = f"The {rule} rule caught agents {reach.in_sessions}"
    finding = reach.finding(
        NAME,
        subject(rule),
        title,
        title,  # a rule's name is the linter's word, not the team's
        detail=f"{plural(len(cause.calls), 'run')}, in {share}."
        + (f' Most often: "{message}".' if message else ""),
        evidence={"rule": rule, "commonError": message, "failures": len(cause.calls)},
        suggested_action=f"Fix any standing {rule} reports, and state the rule in the instructions "
        "so that agents write it right the first time. If it is not worth that, turn it off.",
        suggested_rule=f"Write code that passes the `{rule}` rule the first time."
        + (f' It reports: "{message}".' if message else ""),
    )
    return reach.completed(finding, chances, Clues([rule], _CONFIGS), weight=0.6)
