"""Where a reviewer should look: what was claimed, skipped, weakened or corrected."""

import re
from collections.abc import Iterator
from zlib import crc32

from forge_assets.agents.line_hashes import SPACES
from forge_assets.code.diffs import FileDiff
from forge_assets.detectors.ways_round import TEST_FILE, WAYS_ROUND
from forge_assets.model.entries import Concern, ConcernKind
from forge_assets.model.results import Values
from forge_assets.model.text import one_line
from forge_assets.queries.review_checks import Checks
from forge_assets.store.reader import Graph
from forge_assets.text.shell import stages

_CLAIMS = """
SELECT session_id, prompt_id, false_done, failed_check FROM turns
WHERE false_done NOT NULL AND prompt_id IN (SELECT unnest($prompts)) ORDER BY occurred_at
"""
_SKIPS = """
SELECT event_id, cause, details ->> 'program' AS program, details ->> 'line' AS line
FROM occurrences WHERE detector = 'skipped-check' AND cause ^@ '`'
"""
# A prompt corrects the turn before it. Other tones than `corrects` are too often only talk, and
# people often refuse a command just to get a word in.
_CORRECTIONS = """
WITH events AS (
    SELECT id, id AS prompt_id, lag(id) OVER (PARTITION BY session_id ORDER BY occurred_at) AS turn
    FROM prompts UNION ALL SELECT id, prompt_id, prompt_id FROM tool_calls WHERE NOT is_question
)
SELECT node_id AS session_id, prompt_id, detector = 'repeated-refusal' AS is_refusal,
    string_agg(details ->> if(is_refusal, '$[1]', '$.text'), '; '
        ORDER BY (details ->> 'place')::INT NULLS FIRST) AS said
FROM occurrences JOIN events ON id = event_id
WHERE list_contains($asked, turn) AND list_contains($ours, prompt_id)
    AND if(is_refusal, cause = 'edits', (details ->> 'tone') = 'corrects')
GROUP BY id, node_id, prompt_id, detector ORDER BY min(occurred_at), is_refusal DESC
"""
_ASSERTS = rb"\b(?:[aA]ssert\w*|expect)\b|\b(?:require\.[A-Z]|t\.(?:Error|Fatal))|\.should\b"
_LOOSE = rb"(?i)is not none|not_?(?:nil|null|none)|toBe(?:Defined|Truthy)|assert\W*true\W*$"
_SKIPS_TEST = (
    rb"(?:\b(?:it|test|describe|t|mark|pytest|unittest)\.(?:[sS]kip|xfail)|\bx(?:it|describe))\b"
    rb"|@(?:Disabled|Ignore)\b|#\[ignore"
)


def concerns(graph: Graph, checks: Checks, diffs: list[FileDiff]) -> list[Concern]:
    found: dict[ConcernKind, Iterator[tuple[str, Values]]] = {
        "claim": _claims(graph, checks),
        "skipped-check": _skips(graph, checks),
        "weakened-test": _weakened(checks, diffs),
        "correction": _corrections(graph, checks),
    }
    return [
        Concern(kind=kind, text=text, sessionId=turn["session_id"], promptId=turn["prompt_id"])
        for kind, each in found.items()
        for text, turn in dict(each).items()
    ]


def _claims(graph: Graph, checks: Checks) -> Iterator[tuple[str, Values]]:
    """One that later checks bore out needs no look."""
    unchecked, said = checks.unchecked(), "The agent said that it was done"
    for turn in graph.rows(_CLAIMS, prompts=checks.prompt_ids):
        edited = {edit.path for edit in checks.edits if edit.prompt_id == turn["prompt_id"]}
        if turn["false_done"] == "still-broken" and edited:
            yield f"{said}, and the person answered that something was still broken.", turn
        elif turn["false_done"] == "failed-check" and checks.failing():
            yield f"{said}, though `{turn['failed_check']}` had just failed.", turn
        elif turn["false_done"] == "unchecked" and (left := sorted(edited & {*unchecked})):
            yield f"{said}, with no check after its edit of `{left[0]}`.", turn


def _skips(graph: Graph, checks: Checks) -> Iterator[tuple[str, Values]]:
    """Past a failure, or past a git hook that was never tried."""
    forced = {row["event_id"]: row for row in graph.rows(_SKIPS)}
    for call in (call for call in checks.calls if call["is_ours"] and call["ran"]):
        if way := forced.get(call["callId"]):
            said = f', after "{one_line(way["line"], 120)}"' if way["line"] else "."
            yield f"The agent got past a failing `{way['program']}` with {way['cause']}{said}", call
            continue
        for program in {"git commit", "git push"}.intersection(call["programs"]):
            own = (s.words for s in stages(call["ran"]) if {*program.split()} <= {*s.words})
            # A message has spaces, and signing is no check.
            for word in (w for words in own for w in words if not re.search(r"\s|gpg", w)):
                if re.search(WAYS_ROUND[0].pattern, f"{program} {word}") or word[:5] == "SKIP=":
                    yield f"The agent skipped the hooks of `{program}` with `{word}`.", call


def _weakened(checks: Checks, diffs: list[FileDiff]) -> Iterator[tuple[str, Values]]:
    """An edit of a failing test file that skipped tests or took out assertions, and that stayed."""
    tests = [run for run in checks.runs if "test" in run["kinds"]]
    hunks = {diff.path: diff.hunks for diff in diffs if re.search(TEST_FILE, diff.path)}
    added = _hashes(b"".join(diff.hunks for diff in diffs), b"+", _ASSERTS)  # it may have moved
    for edit in (edit for edit in checks.edits if edit.path in hunks):
        run = next((run for run in reversed(tests) if run["at"] < edit.at), None)
        # Tests that no longer compile, after a rename or a move, have not failed.
        if not (run and (run["tests"] or re.search(r"\b[1-9]\d* fail", run["said"] or ""))):
            continue
        if edit.path.rpartition("/")[2] not in f"{run['command']} {run['said']}":
            continue
        own, said = hunks[edit.path], f"After `{edit.path}` failed, the agent"
        lost = _hashes(own, b"-", _ASSERTS) - added
        kept = _hashes(own, b"+", _ASSERTS) - _hashes(own, b"+", _LOOSE)
        if re.match(rb"\n@@ \S+ \+0,0 @@", own) and lost:
            yield f"{said} deleted it.", run
        elif _hashes(own, b"+", _SKIPS_TEST).intersection(edit.added):
            yield f"{said} made it skip a test.", run
        elif len(lost) > len(kept) and len(lost & {*edit.removed}) > len(kept & {*edit.added}):
            yield f"{said} took out or loosened assertions.", run


def _hashes(hunks: bytes, sign: bytes, pattern: bytes) -> set[int]:
    """Of the added or the removed lines that match, as `edits` has them."""
    lines = (line[1:] for line in hunks.split(b"\n") if line[:1] == sign)
    return {crc32(line.translate(None, SPACES)) for line in lines if re.search(pattern, line)}


def _corrections(graph: Graph, checks: Checks) -> Iterator[tuple[str, Values]]:
    shown = ""
    for turn in graph.rows(_CORRECTIONS, asked=checks.prompt_ids, ours=[*checks.ours]):
        if turn["said"].partition("; ")[0] not in shown:  # a refusal's reason is also a clause
            shown += turn["said"]
            did = "refused an edit" if turn["is_refusal"] else "had to say"
            yield f'The person {did}: "{one_line(turn["said"], 200)}"', turn
