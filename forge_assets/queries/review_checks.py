"""How well a piece of work was checked, from the commands that its sessions ran."""

import re
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import msgspec

from forge_assets.agents.commands.checks import kind_of
from forge_assets.agents.compliance import does_check
from forge_assets.code.merges import TRUNKS
from forge_assets.detectors.turns import SOURCE_FILE
from forge_assets.knowledge.rules import RuledSubject, is_code, is_read_by, required_checks
from forge_assets.model.entries import CheckRun, SkippedCheck
from forge_assets.model.paths import covers
from forge_assets.model.results import Values
from forge_assets.store.reader import Graph
from forge_assets.text.shell import pipelines, stages

# A run saw this code if any session made it on the work's branch, for no other commit. The
# work's own sessions also see it on the trunk once it has landed, and where no branch is logged.
# A command that was refused or blocked did not run. One with no result in the log may have.
_CALLS = f"""
WITH roots AS (SELECT root_session_id FROM sessions WHERE id IN (SELECT unnest($sessions))),
visited AS (
    SELECT DISTINCT prompt_id, branch, branch IN {(*TRUNKS, "HEAD")} AS is_trunk FROM responses
    WHERE branch NOT NULL
),
ours AS (
    SELECT branch FROM visited WHERE prompt_id IN (SELECT unnest($prompts))
    QUALIFY is_trunk = bool_and(is_trunk) OVER ()
),
places AS (
    SELECT prompt_id, bool_or(branch IN (FROM ours)) AS is_here, bool_or(is_trunk) AS on_trunk,
        bool_or(branch IN (FROM ours) AND NOT is_trunk)
            AND prompt_id NOT IN (SELECT unnest(prompt_ids) FROM commit_links) AS on_branch
    FROM visited GROUP BY prompt_id
)
SELECT c.id AS callId, c.occurred_at AS "at", c.prompt_id, c.session_id, s.agent, c.input,
    command, kind, commands.outcome, programs, if(commands.outcome = 'failed', output, '') AS said,
    array(SELECT subject FROM symptoms WHERE call_id = c.id AND symptoms.kind = 'test') AS tests,
    if(has_run OR c.is_error IS NULL, command, NULL) AS ran,
    list_contains($prompts, c.prompt_id) IS TRUE AS is_asked,
    "at" > $landed AS isAfterMerge, NOT isAfterMerge AND (is_asked OR on_branch IS TRUE) AS is_ours
FROM tool_calls c JOIN sessions s ON s.id = c.session_id LEFT JOIN commands ON call_id = c.id
    LEFT JOIN places USING (prompt_id)
WHERE s.has_evidence AND "at" >= $start AND (is_ours OR (
    (s.root_session_id IN (FROM roots) OR s.parent_session_id IN (FROM roots))
    AND (is_here IS NOT FALSE OR is_asked OR (on_trunk AND isAfterMerge))
)) AND NOT EXISTS ( -- it went to another project, where the session has files
    FROM file_ops o WHERE o.session_id = c.session_id
        AND o.file_id ^@ ('File:' || regexp_extract(command, '^cd "?(/[^ ";]+)', 1) || '/')
        AND command SIMILAR TO '(?s)cd "?/.*'
)
ORDER BY "at", c.id, position
"""
_FILTERS = ("-k", "-run", "-t", "--filter", "--grep", "--tests")
_RUNS_TASKS = (" run ", "make ", "just ", "task ", "npm ", "pnpm ", "yarn ")
# These tools check one language. Any other, such as `make`, may check them all.
_LANGUAGES = {
    (".py",): {"pytest", "unittest"},
    (".go",): {"go"},
    (".rs",): {"cargo"},
    (".js", ".jsx", ".ts", ".tsx"): {"jest", "vitest", "tsc"},
}


class Changed(NamedTuple):
    """An edit of a file, with the hashes of its lines where the log has them."""

    prompt_id: str
    path: str
    session_id: str
    at: datetime
    added: list[int]
    removed: list[int]


class Checks:
    def __init__(
        self, graph: Graph, edits: list[Changed], prompt_ids: list[str], landed: datetime
    ) -> None:
        """`edits` come oldest first. Those of other prompts count if they were on its branch."""
        self._graph, self.prompt_ids = graph, prompt_ids
        asked = [edit for edit in edits if edit.prompt_id in prompt_ids]
        work = {"sessions": [e.session_id for e in asked], "prompts": prompt_ids, "landed": landed}
        self.calls = graph.rows(_CALLS, start=asked[0].at, **work) if asked else []
        self.ours = {*prompt_ids, *(call["prompt_id"] for call in self.calls if call["is_ours"])}
        self.edits = [edit for edit in edits if is_code(edit.path) and edit.prompt_id in self.ours]
        self._last = {edit.path: edit.at for edit in self.edits if SOURCE_FILE.fullmatch(edit.path)}
        self.runs = [_named(c) for c in self.calls if c["ran"] and c["kind"] != "other"]
        self._passes = [run for run in self.runs if run["outcome"] == "passed"]
        since = max(self._last.values(), default=None)
        self._final = [run for run in self._passes if not since or run["at"] >= since]

    def passed(self) -> list[CheckRun]:
        """Each once. A run after the merge is given only if none of its kind came before."""
        found: dict[str, Values] = {}
        for run in self._final:
            if not run["isAfterMerge"] or all(run["kinds"] - r["kinds"] for r in found.values()):
                found[run["name"]] = run
        widest = sorted(found.values(), key=lambda run: any(_picked(run["command"])))
        return msgspec.convert(widest, list[CheckRun])

    def unchecked(self) -> list[str]:
        return sorted(
            path
            for path, at in self._last.items()
            if self.calls and not any(r["at"] >= at and _covers(r, path) for r in self._passes)
        )

    def failing(self) -> list[CheckRun]:
        """The checks that failed in this work, and that were not run again."""
        failed: list[Values] = []
        for run in self.runs:
            failed = [earlier for earlier in failed if not _repeats(run, earlier)]
            if run["outcome"] == "failed" and run["is_ours"]:
                failed.append(run)
        # What passed on this code, and then fails in other work, fails for that work's reasons.
        failed = [
            r for r in failed if r["is_asked"] or not any(_repeats(p, r) for p in self._final)
        ]
        return msgspec.convert(failed, list[CheckRun])

    def skipped(self) -> list[SkippedCheck]:
        due = {
            check["subject"]: check
            for check in reversed(required_checks(self._graph) if self.calls else [])
            if is_read_by(check["source"], self.calls[0]["agent"]) and self._is_due(check)
        }
        return [
            msgspec.convert(check, SkippedCheck)
            for check in reversed(due.values())
            if not any(
                does_check(check["kind"], check["subject"], c["ran"], c["input"])
                for c in self.calls
            )
        ]

    def _is_due(self, check: RuledSubject) -> bool:
        return any(
            edit.at >= (check["since"] or edit.at)
            and any(covers(entry, edit.path) for entry in check["scope"])
            for edit in self.edits
        )


def _named(run: Values) -> Values:
    """One command may run several checks, and its `kind` tells only of one."""
    checks = [stage for stage in stages(run["command"]) if kind_of(stage.program) != "other"]
    return run | {
        "name": " && ".join(" ".join(stage.words) for stage in checks) or run["command"],
        "kinds": {run["kind"], *(kind_of(stage.program) for stage in checks)},
        "tools": {stage.program.name for stage in checks},
    }


def _covers(run: Values, path: str) -> bool:
    is_foreign = any(
        run["tools"] and run["tools"] <= tools and not path.endswith(own)
        for own, tools in _LANGUAGES.items()
        if any(map(path.endswith, _LANGUAGES))
    )
    return run["kinds"] != {"lint"} and not is_foreign


def _repeats(later: Values, earlier: Values) -> bool:
    """Whether a run checked again what an earlier one had found to fail."""
    if earlier["kind"] == "test":
        return "test" in later["kinds"] and _includes(later, earlier)
    is_compiled = earlier["kind"] == "build" or earlier["tools"] == {"go"}  # `go test` vets too
    if is_compiled and (later["kind"], later["outcome"]) == ("test", "passed"):
        return True
    # A task may run any tool, so only two tools that are run by name are told apart.
    is_task = any(word in f"{c['command']} " for c in (later, earlier) for word in _RUNS_TASKS)
    is_shared = bool(later["tools"] & earlier["tools"])
    return earlier["kind"] in later["kinds"] and (is_task or is_shared)


def _includes(later: Values, earlier: Values) -> bool:
    """A run of all tests does. A run of some must pick the same, or name one that failed."""
    picked = _picked(later["command"])
    failed = " ".join([earlier["command"], *earlier["tests"]])
    return not picked or any(part in failed for word in picked for part in word.split("|"))


def _picked(command: str) -> list[str]:
    """The names of the files, folders and tests by which a command picks some tests."""
    programs = [part.program for part in pipelines(command) if kind_of(part.program) == "test"]
    return [
        word.strip("./^$").rpartition("/")[2]
        for program in programs
        for before, word in pairwise(["", *program.args])
        if before in _FILTERS or (word[:1] != "-" and re.search(r"/|\.\w+$|::", word))
    ]
