"""Finds the causes among the stored lines: those that go with failure, and not with success."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from operator import attrgetter
from typing import NamedTuple

from forge_assets.agents.commands import wordings
from forge_assets.agents.commands.wordings import Wording
from forge_assets.detectors.changes import Change
from forge_assets.detectors.flaky_test import NAME as FLAKY
from forge_assets.detectors.remedies import Remedy, agreed_remedy
from forge_assets.detectors.survey import Hit, Reach, Survey
from forge_assets.detectors.troubles import COMMAND_FAILURE, LINT, Said
from forge_assets.model.table import grouped

_KINDS = (
    "blocked",
    "missing",
    "flag",
    "denial",
    "too-large",
    "path",
    "lint",
    "error",
    "test",
    "warning",
)
"""The kinds that say more about their cause come first."""
_IN_SUCCESSES = """
SELECT list(shape) AS shapes, list(calls) AS calls FROM (
    SELECT shape, count(*) AS calls
    FROM (
        SELECT unnest(shapes) AS shape FROM commands
        WHERE outcome = 'passed' AND (is_check OR NOT is_piped)
    )
    GROUP BY shape HAVING calls > 1
)
"""
_PLACE = r"^(?:\[\S+\] +)?\S*[/.]\S*[:(]\d+[,:\d)]* +(?:- )?|^[A-Z]:\\.*?\(\d+,\d+\): "
_SHELL = r"^\S*sh(?:\.exe)?:(?: line)? ?\d+: |^\(eval\):\d+: "
_BETWEEN_WORDS = r"""(\s+|[/=]|['"](?!\w)|(?<!\w)['"])"""
WRONG_FOLDER = "wrong-folder"
_USUAL_MISSES = 0.2
"""Edits miss now and then in any project. It is a problem in over this share of sessions."""
GATES = ("git commit", "git push")


class Line(NamedTuple):
    hit: Hit
    said: Said

    @property
    def episode(self) -> str:
        """Failures that one success ended belong together."""
        return self.said.recovery.call_id if self.said.recovery else self.hit.event_id


class Cause:
    """`lines` are those of the window that name it. `echoes` only came with it, and count too."""

    def __init__(self, survey: Survey, ever: list[Line], pool: str = "") -> None:
        """A `pool` is named after what its lines share, which is only their remedy."""
        self.survey, self.ever, self.pool = survey, ever, pool
        self.lines = [line for line in ever if line.hit.at >= survey.window.start]
        self.sessions = {line.hit.node_id for line in self.lines}
        self.said, self.echoes = [line.said for line in self.lines], list[Cause]()
        self.subject, self.kind = ever[0].hit.cause, ever[0].said.kind

    @cached_property
    def wording(self) -> Wording | None:
        return next((row for row in wordings.WORDINGS if row.id == self.said[-1].wording), None)

    @cached_property
    def members(self) -> list[Line]:
        """One for each call, oldest first."""
        every = [*(line for echo in self.echoes for line in echo.ever), *self.ever]
        return sorted({line.hit.event_id: line for line in every}.values(), key=lambda x: x.hit.at)

    @cached_property
    def reach(self) -> Reach:
        return Reach(self.survey, [line.hit for line in self.members], self.survey.window.start)

    @cached_property
    def failures(self) -> list[Line]:
        return [line for line in self.members if line.hit.at >= self.survey.window.start]

    @property
    def ids(self) -> list[str]:
        """Its own comes first."""
        every = (line for cause in (self, *self.echoes) for line in cause.ever)
        own = [f"{COMMAND_FAILURE}:{self.pool}"] if self.pool else []
        return list(dict.fromkeys([*own, *(line.hit.finding for line in every)]))

    def remedy_of(self, lines: list[Line]) -> Remedy | None:
        end = self.survey.window.end
        known = (x for x in lines if x.said.recovery and x.said.recovery.at <= end)
        sessions = len({line.hit.node_id for line in lines})
        return agreed_remedy(((line.hit.node_id, line.said) for line in known), sessions)

    @cached_property
    def own_remedy(self) -> Remedy | None:
        return self.remedy_of(self.lines)

    @cached_property
    def remedy(self) -> Remedy | None:
        found = (self.echoes and self.remedy_of(self.failures)) or self.own_remedy
        # That some other folder worked says less than a wording's own rule.
        is_vague = found and found.change == Change("folder") and self.wording and self.wording.rule
        return None if is_vague else found

    @cached_property
    def quote(self) -> str:
        """Its commonest wording, with `…` where the lines differ."""
        shape = Counter(said.shape for said in self.said).most_common(1)[0][0]
        lines = Counter(
            re.sub(f"{_SHELL}|{_PLACE}", "", s.line) for s in self.said if s.shape == shape
        )
        [(line, count)] = lines.most_common(1)
        if 2 * count <= lines.total():
            alike = [text for text in lines if text[:4] == line[:4]][:20]
            line = "".join(reduce(_common, (re.split(_BETWEEN_WORDS, text) for text in alike)))
        # The folders before a path's varying part may be one machine's, and say nothing.
        line = re.sub(r"(?<![^\s'\"])/[^\s…]*…|…(?:[\s/:]*…)*", "…", line)
        line = re.sub(r"(?<![^\s'\"])/\S*(?=(?:/[^\s/]+){3})", "…", line)
        return re.sub(r""" ['"]$""", "", line.strip("…/:= ×✖✗"))

    @cached_property
    def programs(self) -> list[str]:
        """The commonest first."""
        met = {(line.hit.node_id, line.said.program): None for line in self.lines}
        return [name for name, _ in Counter(program for _, program in met).most_common()]

    @property
    def work(self) -> list[str]:
        """What a session runs when it has a chance to meet it."""
        return list(dict.fromkeys([*self.programs, *(said.work for said in self.said)]))

    @property
    def program(self) -> str | None:
        """The one program that met it in most sessions, if there is such."""
        met = {line.hit.node_id for line in self.lines if line.said.program == self.programs[0]}
        return self.programs[0] if 2 * len(met) > len(self.sessions) else None

    def mostly(self, holds: Callable[[Said], object]) -> bool:
        return 2 * sum(1 for said in self.said if holds(said)) > len(self.said)


def _common(ours: list[str], theirs: list[str]) -> list[str]:
    from difflib import SequenceMatcher

    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    return [word for tag, a, b, _, _ in steps for word in (ours[a:b] if tag == "equal" else ["…"])]


def stored_lines(survey: Survey, detector: str) -> list[Line]:
    def read() -> list[Line]:
        return [Line(hit, hit.read(Said)) for hit in survey.hits(detector)]

    is_quiet = all(hit.at < survey.window.start for hit in survey.hits(detector)[-1:])
    lines = [] if is_quiet else survey.graph.keep((Line, detector), read)
    return [line for line in lines if line.hit.at <= survey.window.end]


def faults(survey: Survey) -> list[Cause]:
    """Each cause once, if enough sessions met it for some detector to report it."""
    return survey.once(faults, lambda: [*_merged(_candidates(survey))])


def _candidates(survey: Survey) -> list[Cause]:
    limits, lines = survey.limits, _unusual(survey, stored_lines(survey, COMMAND_FAILURE))
    least = min(limits.command_min_sessions, limits.stale_min_sessions)
    ranked = sorted(lines, key=lambda line: -line.said.rank)
    first = {line.hit.event_id: line for line in ranked if line.said.kind != "test"}
    found, rare = [], list[Line]()
    for group in grouped(lines, _likeness).values():
        cause = Cause(survey, group)
        rare += group if len(cause.sessions) < limits.command_min_sessions else []
        # A line that often follows some other error is a trailer, even where it stands alone.
        leads = sum(first.get(line.hit.event_id) is line for line in cause.lines)
        is_trailer = _is_unnamed(group[0].said) and 3 * leads < 2 * len(cause.lines)
        if len(cause.sessions) >= least and not is_trailer and not _is_ordinary(cause):
            found.append(cause)
    rare.sort(key=attrgetter("hit.at"))
    for name, group in grouped(filter(_pool_of, rare), _pool_of).items():
        pool = Cause(survey, group, name)
        if (remedy := pool.own_remedy) and len(remedy.voters) >= limits.command_min_sessions:
            found.append(pool)

    def rank(cause: Cause) -> tuple[object, ...]:
        kind = _KINDS.index(cause.kind)
        return (
            cause.kind == "warning",
            -len(cause.sessions),
            kind,
            cause.said[0].rank,
            cause.subject,
        )

    return sorted(found, key=rank)


def _is_unnamed(said: Said) -> bool:
    return said.kind == "error" and said.wording is None


def _likeness(line: Line) -> tuple[object, ...]:
    return line.said.kind, line.hit.cause, _is_unnamed(line.said) and line.said.is_shell


def _pool_of(line: Line) -> str:
    """Failures that are each too rare to report still have one cause if one remedy mends them."""
    said, recovery = line.said, line.said.recovery
    if recovery and Change("folder") in recovery.changes and not recovery.edited_code:
        is_direct = said.kind == "path" or (recovery.calls == 1 and not said.has_passed)
        return WRONG_FOLDER if is_direct and said.kind != "lint" else ""
    return (said.wording or "") if said.kind == "missing" else ""


def _unusual(survey: Survey, lines: list[Line]) -> list[Line]:
    """Drops what calls that go well print too: notices, and what passing tests log."""
    graph = survey.graph
    [row] = graph.keep(_IN_SUCCESSES, lambda: graph.rows(_IN_SUCCESSES)) if lines else [{}]
    printed = dict(zip(row.get("shapes") or (), row.get("calls") or (), strict=True))
    wrong = Counter(line.said.shape for line in lines)
    hidden = Counter(line.said.shape for line in lines if line.said.has_passed)
    usual = {s for s, count in wrong.items() if 2 * (printed.get(s, 0) - hidden[s]) > count}
    # A linter's message may be seen without the line that names its rule.
    linted = {line.said.shape for line in stored_lines(survey, LINT) if line.said.wording}

    def is_noise(said: Said) -> bool:
        may_be_test_talk = said.kind != "warning" and (
            said.check == "test" or said.program in GATES
        )
        if _is_unnamed(said):
            return said.shape in usual or said.shape in linted
        return may_be_test_talk and said.kind != "blocked" and said.shape in usual

    return [line for line in lines if not is_noise(line.said)]


def _is_ordinary(cause: Cause) -> bool:
    """Whether it is a part of any work, which no team could prevent."""
    if cause.kind == "error" and cause.mostly(lambda said: said.file):
        return len(cause.sessions) < _USUAL_MISSES * len({*cause.survey.tried(cause.programs)})
    if cause.kind == "test":
        return not _stays_red(cause)
    remedy = cause.own_remedy
    if remedy and _is_unnamed(cause.said[0]) and cause.mostly(lambda said: said.has_passed):
        # Nothing but the remedy shows a failure, so it must be beyond doubt.
        is_operand = remedy.change.kind == "with" and remedy.change.what == remedy.change.shown
        is_operand &= not remedy.change.what.startswith("-")
        is_operand &= not (remedy.replaced and remedy.replaced.what in cause.quote)
        return is_operand or len(remedy.voters) < max(3, 0.6 * len(cause.sessions))
    if cause.kind != "error" or (remedy and not remedy.is_unsafe):
        return False
    if cause.wording:
        return not cause.mostly(
            lambda said: said.is_flagged or said.has_passed or _is_retried(said)
        )
    # Only a remedy could show that these are failures of their own, or that anyone minded them.
    if cause.mostly(lambda s: s.has_passed or s.check == "test" or not _was_minded(s)):
        return True
    # New code fails on the way to passing, and is mended by another edit each time.
    is_gate = cause.mostly(lambda said: said.check == "lint" or said.program in GATES)
    mended = [said.recovery.edited_code for said in cause.said if said.is_shell and said.recovery]
    return not is_gate and 2 * sum(mended) > max(len(mended), len(cause.said) / 2)


def _was_minded(said: Said) -> bool:
    changes = said.recovery.changes if said.recovery else []
    return said.is_flagged or _is_retried(said) or any(c.kind == "instead" for c in changes)


def _is_retried(said: Said) -> bool:
    return said.recovery is not None and said.recovery.is_same_job


def _stays_red(cause: Cause) -> bool:
    """Session after session meets the test failing, and leaves it so."""
    flaky = {hit.cause for hit in cause.survey.hits(FLAKY)}
    mended = {x.hit.node_id for x in cause.lines if (way := x.said.recovery) and way.edited_code}
    is_lasting = len({line.hit.at.date() for line in cause.lines}) > 2
    return is_lasting and cause.subject not in flaky and 3 * len(mended) <= len(cause.sessions)


def _merged(causes: list[Cause]) -> Iterator[Cause]:
    """Lines from the same failures, or that one change to one program mends, are one cause."""
    kept: list[Cause] = []
    owners: dict[str, Cause] = {}
    for cause in causes:
        met = (
            owners.get(line.hit.event_id) or owners.get(f"to {line.episode}")
            for line in cause.lines
        )
        shared = Counter(filter(None, met))
        same = next((other for other in kept if _are_alike(cause, other)), None)
        if 2 * shared.total() > len(cause.lines):
            same = shared.most_common(1)[0][0]
        (same.echoes if same else kept).append(cause)
        # Two warnings in the same runs are still two things to mend.
        for line in cause.lines if cause.kind != "warning" else ():
            owners.setdefault(line.hit.event_id, same or cause)
            owners.setdefault(f"to {line.episode}", same or cause)
    yield from kept


def _are_alike(cause: Cause, other: Cause) -> bool:
    ours, theirs = cause.own_remedy, other.own_remedy
    if cause.kind == other.kind == "path" and not (cause.pool or other.pool):
        short, long = sorted((f"/{cause.subject}", f"/{other.subject}"), key=len)
        if long.endswith(short):
            return True
    if not (ours and theirs):
        return False
    if ours.change.kind == theirs.change.kind == "folder":
        return bool(cause.pool or other.pool) or ours.change.what == theirs.change.what
    is_same = (ours.program, ours.change.what) == (theirs.program, theirs.change.what)
    return is_same and bool(ours.change.what)
