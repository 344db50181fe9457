"""One kind of call that people keep refusing."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from forge_assets.agents.tables import Command, FileOp, Prompt, Refusal, ToolCall
from forge_assets.detectors import course
from forge_assets.detectors.base import detector
from forge_assets.detectors.course import Clues, Hit, Reach
from forge_assets.detectors.evidence import public_name, subject
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph
from forge_assets.text.shell import Program, is_viewer

NAME = "repeated-refusal"
EDITS = "edits"
_ASKING = ["ExitPlanMode", "AskUserQuestion", "request_user_input"]
"""These put a question, so that "no" is an answer and not a refusal."""
# A command line is refused for what it ends in: `git add . && git commit` for the commit.
_CALLS = f"""
WITH calls AS (
    SELECT c.id, c.session_id, c.occurred_at AS "at", c.is_shell, CASE
        WHEN c.is_shell THEN programs[-1]
        WHEN c.id IN (SELECT call_id FROM file_ops WHERE op <> 'read') THEN '{EDITS}' ELSE tool
    END AS what
    FROM tool_calls c LEFT JOIN commands m ON m.call_id = c.id AND m.position = 0
    WHERE c.session_id IN (SELECT id FROM sessions WHERE in_project)
), refused AS (
    SELECT call_id AS id, coalesce(reason, p.text) AS reason
    FROM refusals LEFT JOIN prompts p ON p.id = next_prompt_id
)
SELECT calls.*, refused.id NOT NULL AS is_refused, reason FROM calls LEFT JOIN refused USING (id)
WHERE NOT list_contains($asking, what) AND what IN (
    SELECT what FROM calls JOIN refused USING (id) GROUP BY ALL
    HAVING count(DISTINCT session_id) >= $least
)
ORDER BY what, "at", calls.id
"""


@detector(NAME, Refusal, ToolCall, Command, FileOp, Prompt, *course.READS)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    limits = graph.settings.detectors
    least = limits.refusal_min_sessions
    rows = graph.rows_of_all_time(_CALLS, least=least, asking=_ASKING) if graph.has(Refusal) else []
    for _, group in groupby(rows, itemgetter("what")):
        calls = [call for call in group if call["at"] <= window.end]
        reach = Reach(graph, window, [_hit(call) for call in calls if call["is_refused"]])
        tried = {call["session_id"] for call in calls if call["at"] >= window.start}
        if len(reach.session_ids) >= max(least, limits.refusal_min_rate * len(tried)):
            finding = _finding(
                reach, [c for c in calls if c["is_refused"] and c["at"] >= window.start], len(tried)
            )
            yield reach.completed(
                finding,
                map(_hit, calls),
                Clues([calls[0]["what"]] * calls[0]["is_shell"]),
                weight=0.6,
            )


def _hit(call: Values) -> Hit:
    return Hit(call["session_id"], call["at"], call["id"])


def _finding(reach: Reach, refused: list[Values], tried: int) -> Finding:
    what, is_shell = refused[0]["what"], refused[0]["is_shell"]
    said = [one_line(call["reason"], 300) for call in reversed(refused) if call["reason"]]
    reasons = list(dict.fromkeys(reason for reason in said if not reason.startswith("/")))
    # A reason that is short but a whole thought quotes best.
    quoted = sorted(reasons, key=lambda reason: not 20 <= len(reason) <= 120)[:3]
    how_often = (
        f"{plural(len(refused), 'time')}, in {len(reach.session_ids)} of {plural(tried, 'session')}"
    )
    shown = f'"{what}"' if is_shell else f"agents' {what}" if what == EDITS else what
    public = shown if what in (EDITS, public_name(what)) else "one kind of call"
    # Nobody objects to `cat` as such, only to what it was used for.
    has_rule = is_shell and not is_viewer(Program(what.split()[0], tuple(what.split()[1:])))
    return reach.finding(
        NAME,
        subject(what),
        f"People refused {shown} {how_often}",
        f"People refused {public} {how_often}",
        detail="They said: " + "; ".join(f'"{one_line(reason, 120)}"' for reason in quoted)
        if quoted
        else "They gave no reason.",
        evidence={"call": what, "refusals": len(refused), "reasons": reasons[:20]},
        suggested_action="Put any preference that recurs in these reasons in the instructions.",
        suggested_rule=f"Do not run `{what}` unless you are asked to." if has_rule else None,
    )
