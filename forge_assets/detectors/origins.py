"""Where a failing command came from: the instruction, skill, command file or hook that gives it."""

import re
from datetime import datetime
from typing import NamedTuple

from forge_assets.detectors.adoption import rates
from forge_assets.detectors.causes import Cause
from forge_assets.detectors.changes import is_wrapper
from forge_assets.detectors.survey import Survey
from forge_assets.model.results import Rate, Values
from forge_assets.store.reader import Graph

# A file that git does not have yet is known only by its directives. An edit that is not committed
# may have moved a line, so its place today is that of the nearest directive with its words.
_LINES = """
WITH named AS (
    SELECT k.id AS node_id, k.source AS path, d.line, d.subject, k.occurred_at AS written_at,
        (node_id, position) IN (SELECT (node_id, position) FROM dead_references) AS is_gone,
        regexp_replace(k.body, '\\PL', '', 'g') AS letters
    FROM directives d JOIN knowledge k ON k.id = node_id
    WHERE k.status = 'accepted' AND d.stance <> 'forbids' AND regexp_matches(d.subject, $words)
), given AS (
    SELECT p.* REPLACE (coalesce(n.line, p.line) AS line)
    FROM (FROM prescriptions WHERE regexp_matches(text, $words)) p
    LEFT JOIN named n ON n.path = p.path AND removed_at IS NULL AND contains(text, subject)
        AND contains(letters, regexp_replace(text, '\\PL', '', 'g'))
    QUALIFY row_number() OVER (
        PARTITION BY p.path, text ORDER BY -length(subject), abs(n.line - p.line), n.line
    ) = 1
)
SELECT coalesce(g.path, n.path) AS path, coalesce(g.line, n.line) AS line,
    coalesce(text, '`' || subject || '`') AS text, coalesce(g.occurred_at, written_at) AS since,
    removed_at, removed_by, commit_id, c.name, c.title, node_id, subject, is_gone
FROM given g FULL JOIN named n ON (g.path, g.line) = (n.path, n.line) AND removed_at IS NULL
        AND contains(text, subject)
    LEFT JOIN commits c ON c.id = commit_id
ORDER BY removed_at NOT NULL, g.path IS NULL, contains(coalesce(g.path, n.path), '/'), since, 1, 2,
    subject
"""
_EVER_THERE = """
SELECT string_agg('/' || id[6:] || '/', chr(10)) AS paths FROM (
    SELECT dst AS id FROM edges WHERE type = 'touched'
    UNION SELECT file_id FROM file_ops WHERE succeeded
)
"""
_FORBIDS = r"(?i)\b(?:never|not|don[’']t|avoid|instead of|without|no)\b[^.;]*$"
_STARTS_COMMAND = r"""(?:^|[`"$]|&&|[;|]|run:|entry:) *"""


class Prescribed(NamedTuple):
    path: str
    line: int
    text: str
    since: datetime | None
    removed_at: datetime | None
    removed_by: str | None
    commit_id: str | None
    name: str | None
    title: str | None
    node_id: str | None
    """The rule or note, if it is in an instruction file today."""
    subject: str | None
    is_gone: bool | None


class Origin(NamedTuple):
    given: Prescribed
    culprit: str
    before: Rate
    after: Rate

    @property
    def place(self) -> str:
        return f"{self.given.path}:{self.given.line}"

    def as_values(self, cause: Cause) -> Values:
        given = self.given
        commit = {
            "id": given.commit_id,
            "name": given.name,
            "title": given.title,
            "at": given.since,
        }
        return {
            **{key: getattr(given, key) for key in ("path", "line", "text")},
            **{"id": given.node_id, "since": given.since, "culprit": self.culprit},
            "correction": self._correction(cause),
            "commit": commit if given.commit_id else None,
            "removedAt": given.removed_at,
            "before": self.before,
            "after": self.after,
        }

    def _correction(self, cause: Cause) -> str | None:
        """What should stand in the culprit's place, if the line gives the very command."""
        remedy, culprit = cause.remedy, self.culprit
        if not remedy or remedy.is_unsafe:
            return None
        change, program, text = remedy.change, cause.programs[0], self.given.text
        if remedy.dropped and (program in text or f"`{program.split()[0]}`" in text):
            return change.shown if remedy.replaced else ""
        if change.kind == "instead" and (cause.kind == "path" or culprit == program):
            return None if change.what.startswith("the ") else change.what
        return None


def origins(survey: Survey, causes: list[Cause]) -> dict[Cause, Origin]:
    culprits = {cause: culprit for cause in causes if (culprit := _culprit(cause))}
    words = "|".join(sorted({re.escape(word.split("/")[-1]) for word, _ in culprits.values()}))
    graph = survey.graph
    lines = (
        graph.keep((_LINES, words), lambda: graph.rows_as(Prescribed, _LINES, words=words))
        if words
        else []
    )
    found = {}
    for cause, (word, pattern) in culprits.items():
        fitting = (line for line in lines if _prescribes(graph, line, cause, word, pattern))
        if origin := next(filter(None, (_measured(cause, line, word) for line in fitting)), None):
            found[cause] = origin
    return found


def _culprit(cause: Cause) -> tuple[str, str] | None:
    """The words that are at fault, and a pattern for a line that gives them."""
    remedy, program = cause.remedy, re.escape(cause.programs[0])
    change = remedy.change if remedy and not remedy.is_unsafe else None
    dropped = remedy and change and remedy.dropped and remedy.dropped.what
    named = "" if cause.pool or cause.kind not in ("flag", "missing", "path") else cause.subject
    if cause.kind == "path" and named:
        return named, rf"(?<![\w.-]){re.escape(named)}(?![\w-]|\.\w)"
    if word := dropped or named:
        is_start = remedy and remedy.dropped and (is_wrapper(remedy.dropped) or word.endswith("="))
        is_argument = not is_start if dropped else cause.kind == "flag"
        start = (
            rf"^(?=.*\b{re.escape(cause.programs[0].split()[0])}\b).*?[ `]"
            if is_argument
            else _STARTS_COMMAND
        )
        if word in cause.programs[0].split()[1:]:  # a task that its runner does not have
            return word, rf"{_STARTS_COMMAND}{program}(?![\w:-])"
        end = rf" {program}" if change and change.kind == "with" and not is_argument else ""
        return word, rf"{start}{re.escape(word)}{end}(?![\w:./-])"
    if change and change.kind in ("with", "instead"):  # the line lacks what would make it work
        lacks = rf"(?!.*{re.escape(change.what)}(?![\w:-]))"
        return cause.programs[0], rf"^{lacks}.*?{_STARTS_COMMAND}{program}(?![\w:./-])"
    return None


def _prescribes(graph: Graph, line: Prescribed, cause: Cause, word: str, pattern: str) -> bool:
    found = re.search(pattern, line.text) if word.split()[0] in line.text else None
    if not found or re.search(_FORBIDS, line.text[: found.end()]):
        return False
    if line.subject and word.split("/")[-1] not in line.subject:
        return False
    # A path that is there was looked for from the wrong folder, which the line did not ask for.
    whole = re.search(rf"[\w./-]*{re.escape(word)}", line.text)
    path = whole[0].removeprefix("./") if whole else word
    return cause.kind != "path" or bool(line.is_gone) or not _was_there(graph, path)


def _measured(cause: Cause, line: Prescribed, word: str) -> Origin | None:
    """It is the origin only if failures followed it, and were rarer before."""
    survey, hits = cause.survey, [(hit.at, hit.node_id) for hit in cause.reach.ever]
    before, after = rates(hits, survey.chances(cause.work), line.since, line.removed_at)
    has_risen = after["hit"] * before["sessions"] >= 2 * before["hit"] * after["sessions"]
    is_enough = after["hit"] >= max(survey.limits.stale_min_sessions, before["hit"])
    return Origin(line, word, before, after) if has_risen and is_enough else None


def _was_there(graph: Graph, path: str) -> bool:
    [row] = graph.keep(_EVER_THERE, lambda: graph.rows(_EVER_THERE))
    return f"/{path}/" in (row["paths"] or "")
