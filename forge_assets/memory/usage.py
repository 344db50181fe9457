"""How many sessions had any use for a rule, where its scope or its commands tell."""

from collections import defaultdict
from typing import NamedTuple

from forge_assets.agents.compliance import runs
from forge_assets.detectors.adoption import Rule
from forge_assets.knowledge.rules import nearness
from forge_assets.knowledge.sources.instruction_files import EVERYTHING
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph
from forge_assets.text.clauses import is_negative

_SESSIONS = """
SELECT id, occurred_at AS "at" FROM sessions
WHERE in_project AND has_evidence AND coalesce(root_session_id, id) = id
    AND occurred_at BETWEEN $start AND $end
"""
_FAMILY = "JOIN (SELECT id AS session_id, coalesce(root_session_id, id) AS root FROM sessions)"
_FILES = f"""
SELECT file_id[6:] AS what, list(DISTINCT root) AS sessions
FROM file_ops {_FAMILY} USING (session_id) GROUP BY ALL
"""
_COMMANDS = f"""
SELECT command AS what, list(DISTINCT root) AS sessions FROM commands {_FAMILY} USING (session_id)
WHERE list_bool_or([contains(command, word) FOR word IN $words]) GROUP BY ALL
"""
_REQUIRED = "SELECT node_id, subject FROM directives WHERE stance = 'requires' AND kind = 'command'"


class Usage(NamedTuple):
    sessions: int
    out_of: int
    did: str


def usage(graph: Graph, window: Window, rules: list[Rule]) -> dict[str, Usage]:
    """A ban that nobody came near may be doing its work, so only its scope speaks of it."""
    began = {r["id"]: r["at"] for r in graph.rows(_SESSIONS, start=window.start, end=window.end)}
    required, found = defaultdict[str, list[str]](list), {}
    for row in graph.rows(_REQUIRED):
        required[row["node_id"]].append(row["subject"])
    scopes = {(*rule.scope,) for rule in rules if rule.scope and EVERYTHING not in rule.scope}
    files = graph.rows(_FILES) if scopes else []
    within = {
        scope: {
            s for f in files if nearness([*scope], f["what"]) is not None for s in f["sessions"]
        }
        for scope in scopes
    }
    words = sorted({_program(subject) for each in required.values() for subject in each})
    commands = graph.rows(_COMMANDS, words=words) if words else []
    for rule in rules:
        since = {key for key, at in began.items() if at >= (rule.since or at)}
        if (touched := within.get((*rule.scope,))) is not None:
            did = f"opened a file in {', '.join(rule.scope[:3])}"
            found[rule.id] = Usage(len(since & touched), len(since), did)
        elif (named := required[rule.id]) and not is_negative(rule.body):
            fitting = (row for row in commands if any(_is_run(row["what"], n) for n in named))
            ran = {session for row in fitting for session in row["sessions"]}
            did = "ran " + " or ".join(f"`{subject}`" for subject in named[:3])
            found[rule.id] = Usage(len(since & ran), len(since), did)
    return found


def _program(subject: str) -> str:
    return subject.partition(" ")[0].rpartition("/")[2]


def _is_run(command: str, named: str) -> bool:
    return named in command or runs(command, named)
