"""A command that agents keep running into the same error, session after session."""

import re
from collections import defaultdict
from collections.abc import Iterator

from forge_assets.agents.tables import Session, ToolCall
from forge_assets.detectors.base import detector
from forge_assets.detectors.evidence import common_error, error_shape, listed, subject
from forge_assets.model.results import Finding, Values
from forge_assets.model.text import one_line, plural
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

NAME = "command-failure-recurrence"

_FAILURES = """
SELECT c.id, c.input, c.error, c.occurred_at, c.session_id, s.name AS session
FROM tool_calls c JOIN sessions s ON s.id = c.session_id
WHERE c.is_error AND c.is_shell AND s.in_project
    AND c.occurred_at BETWEEN $start AND $end
ORDER BY c.occurred_at, c.id
"""
# Red tests and lint are the work itself, and a refusal or an interruption is a person's choice.
_ORDINARY = re.compile(
    r"\bFAIL(?:ED)?\b|Assertion|\d+ (?:tests? )?(?:failed|failing|errors?|problems?)\b|task failed"
    r"|tests? failed|doesn't want to proceed|aborted by user|Request interrupted|Sibling tool call"
)
# A wrong guess while looking around costs nothing, and there is nothing to fix.
_LOOKING = frozenset("cat sed ls head tail find grep rg nl wc stat test which diff file cd".split())
_PRELUDE = re.compile(r"(?:\s*(?:cd \S+ *(?:&&|;)|env\b|sudo\b|timeout \S+|\w+=\S*))*\s*")


@detector(NAME, ToolCall, Session)
def detect(graph: Graph, window: Window) -> Iterator[Finding]:
    if not graph.has(Session):
        return
    groups: dict[tuple[str, str], list[Values]] = defaultdict(list)
    for failure in graph.rows(_FAILURES, start=window.start, end=window.end):
        failure["line"] = common_error([("", failure["error"])]) or ""
        is_silent = not failure["line"] or failure["line"].startswith("Exit code")  # as grep is
        program = _program(failure["input"])
        is_look = (
            program.partition(" ")[0] in _LOOKING and "command not found" not in failure["line"]
        )
        if not is_silent and not is_look and not _ORDINARY.search(failure["error"]):
            groups[program, error_shape(failure["line"])].append(failure)
    for (program, shape), failures in groups.items():
        # Count sessions, not calls: an agent that retries ten times has met one problem.
        sessions = {failure["session_id"]: failure["session"] for failure in failures}
        minimum = graph.settings.detectors.command_min_sessions
        if len(sessions) < minimum:
            continue
        command, error = one_line(failures[-1]["input"], 80), failures[-1]["line"]
        where = f"failed the same way in {plural(len(sessions), 'agent session')}"
        yield Finding(
            id=f"{NAME}:{subject(program, shape)}",
            detector=NAME,
            severity="high" if len(sessions) >= 2 * minimum else "medium",
            title=f'"{command}" {where}',
            public_title=f"A command {where}",
            detail=f"In {listed(list(sessions.values()))}: {one_line(error, 160)}",
            evidence={
                "command": command,
                "commonError": error,
                "sessions": list(sessions.values()),
                "failures": len(failures),
            },
            suggested_action=f'Fix the set-up that "{program}" needs, or say in your agent '
            "instructions what to run instead.",
            nodes=[*sessions, failures[-1]["id"]],
            last_seen=failures[-1]["occurred_at"],
        )


def _program(command: str) -> str:
    """`cd app && CI=1 npm ci --silent` is `npm ci`."""
    prelude = _PRELUDE.match(command)
    first, second, *_ = [*command[prelude.end() if prelude else 0 :].split(), "", ""]
    return f"{first} {second}" if second.isalpha() else first
