"""Which lines of a call that went wrong may say why. Detectors find those that recur."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from forge_assets.agents.commands import wordings
from forge_assets.agents.commands.checks import does_work, kind_of
from forge_assets.agents.commands.signs import compiled, is_small_talk, names_passing_test, sign_of
from forge_assets.agents.commands.wordings import Wording
from forge_assets.agents.records import PROJECT
from forge_assets.agents.tables import Kind, Outcome, SymptomKind
from forge_assets.text.shell import pipelines
from forge_assets.text.templates import shape_of, template_of

_FAILED_TEST = (
    r"^(?:--- FAIL: (\S+)|FAILED (\S+::\S+)|(?:test )?(\S+) (?:\.\.\. )?FAILED\b|---- (\S+) stdout"
    r"|thread '(\S+::\S+)'|(\w+(?:::\w+)+)$|FAIL +\S+ > (.+)|● (.+ › .+)|not ok \d+ -? ?(.+)"
    r"|rspec \S+ # (.+)|(?:FAIL|ERROR): (\w+) \(|[✕×] (.+?)(?: \(?\d+ ?ms\)?)?$)"
)
_JSON_MESSAGE = r'"(?:message|error|detail)": ?"((?:[^"\\]|\\.){8,})(?:"|$)'
_PLACED = r"(?:\S+ +)?\S+\.\w+(?::\d+|\(\d+)\S* +\S"
_ONLY_ENDS = r"(?i)fail|error|exit|code|abort|\d\W*$"
_TERSE_ERROR = r"(?i)[a-z]+:? (?!fail|error|exit|unknown|abort)[a-z]{4,}[.!]?"
"""Two words are enough if the second says what is wrong, as in `Segmentation fault`."""
_TAGS = r"</?\w*error>"
# A warning that has said what is wrong before it names a path is the same for any path.
_FROM_PATH = r"^((?:[^\s/]+\s+){4,})\S*/.*"
_MOST_LINES, _LAST_LINES, _SHORT_OUTPUT = 4, 4, 8
_TERSE = 4
"""An error's words in fewer lines than this are no mere mention, whatever the exit code."""


class Sighting(NamedTuple):
    kind: SymptomKind
    subject: str
    line: str
    wording: str | None = None


def lines_of(output: str) -> list[str]:
    """Of an error that is JSON, only its message is a line that people can read."""
    lines = [line[:300] for line in output.splitlines() if not names_passing_test(line)]
    if '"' in output:
        said = map(compiled(_JSON_MESSAGE).search, lines)
        lines = [found[1] if found else line for line, found in zip(lines, said, strict=True)]
    return lines


def command_symptoms(
    command: str, lines: list[str], kind: Kind, outcome: Outcome
) -> list[Sighting]:
    has_exit_code = any(line.startswith("Exit code") for line in lines[:1])
    end = _end_of_checks(command, lines) if kind != "other" and outcome != "failed" else len(lines)
    failed_after = has_exit_code or "error" in map(sign_of, lines[end:])
    # A test's name may hold any word.
    tests = [*filter(None, map(compiled(_FAILED_TEST).match, lines))] if kind == "test" else []
    names = {found.string for found in tests if not found.string.startswith("thread ")}
    seen = [
        *_named([line for line in lines[:end] if line not in names], kind, outcome == "failed"),
        *_named(lines[end:], "other", failed_after),
    ]
    if kind == "test" and outcome == "failed":
        seen += [Sighting("test", found[found.lastindex or 0], found.string) for found in tests]
    suspects = lines if outcome == "failed" else lines[end:] if failed_after else []
    is_terse = not suspects and kind == "other" and len(lines) < _TERSE
    if is_terse and any(does_work(part.program) for part in pipelines(command)):
        seen, suspects = [*_named(lines, kind, has_failed=True)], lines
    if any(map(_is_routine, suspects)):  # but a missing tool beside a conflict is still missing
        return [each for each in seen if each.kind != "error"]
    if kind == "lint" and all(each.kind != "lint" for each in seen):
        # A linter that is not known has no names for its rules, so each message is one.
        placed = (line for line in suspects if compiled(_PLACED).match(line) and shape_of(line))
        seen += [Sighting("lint", shape_of(line), line) for line in placed if not _wording_of(line)]
    if all(each.kind in ("warning", "test") for each in seen):
        seen += unnamed([line for line in suspects if line not in names], is_sure=has_exit_code)
    return seen


def tool_symptoms(error: str, path: str | None) -> list[Sighting]:
    """A tool other than the shell. What follows the start of its error is often a file's text."""
    lines = [line for line in lines_of(re.sub(_TAGS, "", error)) if _is_sentence(line)][:1]
    if not (known := _wording_of(lines[0]) if lines else None):
        return [Sighting("error", template_of(line), line) for line in lines]
    (wording, subject), line = known, lines[0]
    if wording.kind == "too-large" or wording.kind == "path":
        subject = _tail(subject or path or "")
        return [Sighting(wording.kind, subject, line, wording.id)] if subject else []
    return [*_named(lines, "other", has_failed=True)]


def unnamed(lines: list[str], *, is_sure: bool) -> list[Sighting]:
    """The likeliest of the lines that no wording names: first those with an error's words.

    Any line may be the error, in any language, if the output is short and `is_sure` to hold one.
    """
    ranks = {"error": 0, "fault": 0, "mention": 1}
    found = []
    for position, line in enumerate(lines):
        rank = ranks.get(sign) if (sign := sign_of(line)) else 2
        is_runners = sign == "run failed" and not compiled(_ONLY_ENDS).search(line)
        if is_runners or line.startswith("FAILED: "):  # no test's verdict has that colon
            rank = 1
        is_plain = rank == 2 and not (is_sure and (len(lines) <= _SHORT_OUTPUT or position < 3))
        if rank is None or is_plain or not _is_sentence(line) or _wording_of(line):
            continue
        # A sentence that ends in a colon is about the next line.
        whole = " ".join(lines[position : position + 1 + line.endswith(":")])
        found.append((rank, position, Sighting("error", template_of(line), whole[:300])))
    # Tests log errors on purpose, and the one that matters may come after many of those.
    last = [each for each in found[-_LAST_LINES:] if each[0] == 0]
    return [seen for _, _, seen in sorted({*sorted(found)[:_MOST_LINES], *last})]


def _is_sentence(line: str) -> bool:
    """Whether it could mean something as a title. `Script failed` and a piece of JSON cannot."""
    is_data = line.startswith(("{", "[{", '"', "<")) or line.endswith(("{", ",", "(", ";"))
    is_data |= line.count("\t") > 1  # a row of a table
    is_terse_error = sign_of(line) == "error" and compiled(_TERSE_ERROR).fullmatch(line)
    return bool(shape_of(line) or is_terse_error) and not is_data and not is_small_talk(line)


def _is_routine(line: str) -> bool:
    known = _wording_of(line)
    return known is not None and known[0].kind == "routine" and sign_of(line) != "warning"


def _end_of_checks(command: str, lines: list[str]) -> int:
    """What follows the checks' last verdict is from the program after them, if there is one."""
    programs = [part.program for part in pipelines(command)]
    last = [*filter(does_work, programs)][-1:]
    if len(programs) < 2 or [*map(kind_of, last)] != ["other"]:
        return len(lines)
    passes = [n for n, line in enumerate(lines, 1) if "passed" in (sign_of(line) or "")]
    return max(passes, default=len(lines))


@lru_cache(maxsize=16384)  # runs repeat most of their lines
def _wording_of(line: str) -> tuple[Wording, str] | None:
    """The row that fits a line, and the subject that it names."""
    is_warning = sign_of(line) == "warning"
    for wording in wordings.WORDINGS:
        may_fit = wording.kind == "lint" or is_warning == (wording.kind == "warning")
        if may_fit and (found := compiled(wording.pattern).search(line)):
            return wording, found[found.lastindex] if found.lastindex else ""
    return None


def _named(lines: list[str], kind: Kind, has_failed: bool) -> Iterator[Sighting]:
    message = ""
    for line in lines:
        sign = sign_of(line)
        known = _wording_of(line) if (sign or has_failed) and "passed" not in (sign or "") else None
        if line.startswith(("error", "warning")):
            message = line
        if known is None:
            continue
        wording, subject = known
        if wording.kind == "noise" or wording.kind == "routine":
            continue
        if wording.kind == "lint":
            is_below = line.startswith("= ")  # the rule is named under what is wrong
            is_linted = sign == "fault" if kind == "test" else has_failed or kind != "other"
            if is_below or is_linted:
                rule = subject.replace("-", "_") if is_below else subject or "formatting"
                yield Sighting("lint", rule, message or line if is_below else line, wording.id)
        elif wording.kind == "warning":
            if kind != "test" or compiled(r"\.\w+:\d").search(line):  # the rest is what tests log
                subject = template_of(compiled(_FROM_PATH).sub(r"\1", line))
                yield Sighting("warning", subject, line, wording.id)
        elif has_failed or (kind != "test" and sign == "error"):
            # Tests provoke errors, and open files that are not there.
            is_provoked = kind == "test" and wording.kind in ("error", "path")
            is_number = subject.isdigit()  # the line was cut before its subject
            if not (is_provoked or is_number):
                yield Sighting(wording.kind, _subject(wording, subject, line), line, wording.id)


def _subject(wording: Wording, named: str, line: str) -> str:
    if not named:
        return wording.id if wording.title and wording.kind == "error" else template_of(line)
    if wording.kind == "path" or "\\" in named:
        return _tail(named)
    named = named.partition("=")[0].rstrip(".")
    if wording.kind == "flag" and len(named) == 1:
        return f"-{named}"
    return named.lower() if wording.kind == "denial" else named


def _tail(path: str) -> str:
    """The same file has the same end in every checkout."""
    parts = path.replace("\\", "/").rstrip("/.").split("/")
    is_rooted = path.startswith(("/", "..", PROJECT)) or ":" in parts[0]
    return "/".join(parts[-2:] if is_rooted else parts)
