"""How well a piece of work was checked, from the commands that its sessions ran."""

import re
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import msgspec

from forge_assets.agents.commands.checks import kind_of
from forge_assets.agents.compliance import does_check
from forge_assets.knowledge.rules import RuledSubject, is_code, is_read_by, required_checks
from forge_assets.model.entries import FailingCheck, SkippedCheck
from forge_assets.model.paths import covers
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph
from forge_assets.text.shell import pipelines

# A command that was refused or blocked did not run. One with no result in the log may have.
# A run after the commit still covers the work, unless the session has gone to another branch.
_CALLS = """
WITH roots AS (SELECT root_session_id FROM sessions WHERE id IN (SELECT unnest($sessions))),
ours AS (SELECT branch FROM responses WHERE prompt_id IN (SELECT unnest($prompts))),
elsewhere AS (
    SELECT prompt_id FROM responses WHERE prompt_id NOT NULL AND branch NOT NULL GROUP BY ALL
    HAVING NOT bool_or(coalesce(branch IN (FROM ours), false))
)
SELECT c.id AS callId, c.occurred_at AS "at", c.prompt_id, s.agent, c.input,
    command, kind, commands.outcome, programs, is_check,
    if(has_run OR c.is_error IS NULL, command, NULL) AS ran,
    array(SELECT subject FROM symptoms WHERE call_id = c.id AND symptoms.kind = 'test') AS tests
FROM tool_calls c JOIN sessions s ON s.id = c.session_id LEFT JOIN commands ON call_id = c.id
    ANTI JOIN elsewhere USING (prompt_id)
WHERE (s.root_session_id IN (FROM roots) OR s.parent_session_id IN (FROM roots))
    AND s.has_evidence AND c.occurred_at >= $start
ORDER BY "at", c.id, position
"""
_FILTERS = ("-k", "-run", "-t", "--filter", "--grep", "--tests")
_RUNS_TASKS = (" run ", "make ", "just ", "task ", "npm ", "pnpm ", "yarn ")


class Changed(NamedTuple):
    """A prompt's first and last edit of a file."""

    prompt_id: str
    path: str
    session_id: str
    first: datetime
    last: datetime


class Checks:
    def __init__(self, graph: Graph, edits: list[Changed], prompt_ids: list[str]) -> None:
        """`edits` come oldest first."""
        self._graph, self._prompt_ids = graph, prompt_ids
        self._edits = [edit for edit in edits if is_code(edit.path)]
        work = {"sessions": [edit.session_id for edit in edits], "prompts": prompt_ids}
        self._calls = graph.rows(_CALLS, start=edits[0].first, **work) if edits else []

    def unchecked(self) -> list[str]:
        passes = [c["at"] for c in self._calls if (c["kind"], c["outcome"]) == ("test", "passed")]
        late = (edit.path for edit in self._edits if not passes or edit.last > passes[-1])
        return sorted(set(late)) if self._calls else []

    def failing(self) -> list[FailingCheck]:
        """The checks that failed in this work, and that no later run showed to pass."""
        failed: list[Values] = []
        for call in (call for call in self._calls if call["is_check"]):
            failed = [earlier for earlier in failed if not _repeats(call, earlier)]
            if call["outcome"] == "failed" and call["prompt_id"] in self._prompt_ids:
                failed.append(call)
        return msgspec.convert(failed, list[FailingCheck])

    def skipped(self) -> list[SkippedCheck]:
        due = {
            check["subject"]: check
            for check in reversed(required_checks(self._graph) if self._calls else [])
            if is_read_by(check["source"], self._calls[0]["agent"]) and self._is_due(check)
        }
        return [
            msgspec.convert(check, SkippedCheck)
            for check in reversed(due.values())
            if not any(
                does_check(check["kind"], check["subject"], c["ran"], c["input"])
                for c in self._calls
            )
        ]

    def _is_due(self, check: RuledSubject) -> bool:
        return any(
            edit.last >= (check["since"] or edit.last)
            and any(covers(entry, edit.path) for entry in check["scope"])
            for edit in self._edits
        )


def _repeats(later: Values, earlier: Values) -> bool:
    """Whether a run checked again what an earlier one had found to fail."""
    if later["kind"] == "test":
        is_built = (earlier["kind"], later["outcome"]) == ("build", "passed")
        return is_built or (earlier["kind"] == "test" and _includes(later, earlier))
    # A task may run any tool, so only two tools that are run by name are told apart.
    is_task = any(word in f"{c['command']} " for c in (later, earlier) for word in _RUNS_TASKS)
    is_shared = bool({*later["programs"]} & {*earlier["programs"]})
    return later["kind"] == earlier["kind"] and (is_task or is_shared)


def _includes(later: Values, earlier: Values) -> bool:
    """A run of all tests does. A run of some must pick the same, or name one that failed."""
    picked = _picked(later["command"])
    failed = " ".join([earlier["command"], *earlier["tests"]])
    return not picked or any(part in failed for word in picked for part in word.split("|"))


def _picked(command: str) -> list[str]:
    """The files, folders and names by which a command picks some tests."""
    programs = [part.program for part in pipelines(command) if kind_of(part.program) == "test"]
    return [
        word.strip("./^$")
        for program in programs
        for before, word in pairwise(["", *program.args])
        if before in _FILTERS or (word[:1] != "-" and re.search(r"/|\.\w+$|::", word))
    ]
