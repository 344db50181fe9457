"""What the lines of an output are symptoms of. Lines with one cause get one key."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from forge_assets.agents.commands.checks import kind_of
from forge_assets.agents.commands.signs import compiled, sign_of
from forge_assets.agents.records import PROJECT
from forge_assets.agents.tables import Kind, Outcome, SymptomKind
from forge_assets.text.shell import is_builtin, is_viewer, operands, pipelines
from forge_assets.text.templates import template_of

_NAME = r"""['"`‘]?(?P<key>[^\s'"`’:,;]+(?::\w+)*)"""
# Faults of the set-up, which no edit of the code explains. The first that fits decides.
_CAUSES: tuple[tuple[SymptomKind, str], ...] = (
    (
        "blocked",
        r"hook\b.{0,40}\b(?:denied|blocked|error)|^permission (?:to use|for this) .*denied",
    ),
    ("denial", r"(?P<key>operation not permitted|read-only file system|permission denied)"),
    ("too-large", r"exceeds maximum allowed|file (?:is )?too large"),
    ("missing", rf"(?:command not found|no module named|cannot find (?:module|package)):? {_NAME}"),
    ("missing", rf"(?:missing script|no rule to make target|no task|failed to spawn):? {_NAME}"),
    (
        "missing",
        r"(?<![\w.+-])(?P<key>[\w.+-]++)'?(?:: (?:command )?not found$| is not recognized as)",
    ),
    ("missing", r"(?<![\w+-])(?P<key>[\w+-]++)\W+is it installed"),
    (
        "flag",
        r"(?:unknown|unrecognized|unexpected|invalid|no such) (?:\w+ )?(?:flag|option|argument"
        rf"|command)s?:? (?!for |to |in ){_NAME}",
    ),
    (
        "path",
        r"(?:pathspec|ambiguous argument|(?:path|directory) (?:does not exist|not found):"
        rf"|no such file or directory(?::|, \w+)|can't open file|could not open directory) {_NAME}",
    ),
    (
        "path",
        r"(?<![^\s:'\"])(?P<key>[^\s:'\"]++)['\"]?: "
        r"(?:no such file or directory|directory not found)",
    ),
    (
        "error",
        r"\b(?:x509|certificate|could not resolve host|connection refused|cannot connect"
        r"|HTTP [45]\d\d)\b",
    ),
)
_RULES = (
    # golangci-lint, whose `typecheck` is no rule but code that does not compile.
    r":\d+(?::\d+)?: .* \((?!typecheck)(?P<rule>[a-z]\w+)\)$",
    r"^\* (?!typecheck)(?P<rule>[a-z]\w+): \d+$",
    r"\berror (?P<rule>TS\d+):|\b(?:error|warning) (?P<other>[A-Z]{2,4}\d{3,4}):",
    r"(?:^|:\d+:\d+: )(?P<rule>[A-Z]{1,4}\d{3,4}) \S",  # ruff, flake8
    r": (?:error|warning): .*\s\[(?P<rule>[\w=-]+)\]$|\((?P<other>report[A-Z]\w+)\)$",
    r"^\d+:\d+ +(?:error|warning) .*  (?P<rule>[@\w/-]+)$",  # ESLint
    r"(?:clippy::|index\.html#|#\[(?:warn|deny)\()(?P<rule>(?!clippy)[\w-]+)",
    r": [CWEF]: (?:\[\w+\] )?(?P<rule>[A-Z]\w+/\w+):|\b(?P<other>lint/\w+/\w+)",
)
_UNFORMATTED = r"[Ww]ould (?:be )?reformat|^Diff in \S|Code style issues found"
_FAILED_TEST = (
    r"^(?:--- FAIL: (\S+)|FAILED (\S+::\S+)|(?:test )?(\S+) (?:\.\.\. )?FAILED\b|---- (\S+) stdout"
    r"|thread '(\S+::\S+)'|(\w+(?:::\w+)+)$|FAIL +\S+ > (.+)|● (.+ › .+)|not ok \d+ -? ?(.+)"
    r"|rspec \S+ # (.+)|(?:FAIL|ERROR): (\w+) \(|[✕×] (.+?)(?: \(?\d+ ?ms\)?)?$)"
)
# These end an output whatever went wrong, or are a routine part of an agent's work.
_SAYS_NOTHING = (
    r"(?i)^(?:exit (?:code|status)|traceback|hint:|note:|usage|caused by|error: usage)"
    r"|too many errors"
    r"|command failed|task failed|build failed, waiting|no matches found|is a directory|EISDIR"
    r"|could not read from remote|failed to push some refs|^no such file or directory"
)
_IS_ROUTINE = (
    r"(?i)\bconflicts?\b|sibling tool call|cancelled: parallel|interrupted|doesn't want to"
    r"|aborted by"
    r"|nothing to commit|rejected by user"
)
_NEVER_ROUTINE = ("missing", "flag", "denial", "path")
_MATTERS = r"(?i)fail|cannot|could not|\.\w+:\d+|deprecat(?!.*dependenc)"
# A warning that has said what is wrong before it names a path is the same for any path.
_FROM_PATH = r"^((?:[^\s/]+\s+){4,})\S*/.*"
_ONLY_ASKS = ("ls", "test", "stat", "which", "[", "find", "tree")
_SUBCOMMAND = r"[a-z][a-z:-]*"


class Sighting(NamedTuple):
    kind: SymptomKind
    key: str
    line: str


def programs_of(command: str) -> list[str]:
    """`cd app && CI=1 npm run build -s | tail` runs `npm run build`."""
    labels = []
    for program in (part.program for part in pipelines(command) if not is_builtin(part.program)):
        words = (
            [] if is_viewer(program) and program.name not in ("git", "gh") else operands(program)
        )
        count = 2 if program.name == "gh" or words[:1] == ["run"] else 1
        named = takewhile(compiled(_SUBCOMMAND).fullmatch, words[:count])
        labels.append(
            " ".join([program.name, *(named if program.name not in ("rm", "mv", "cp") else ())])
        )
    return list(dict.fromkeys(labels))


def command_symptoms(command: str, output: str, kind: Kind, outcome: Outcome) -> Iterator[Sighting]:
    lines = [line[:300] for line in output.splitlines()]
    if kind != "other":
        yield from _broken_rules(lines, kind)
    if kind == "test" and outcome == "failed":
        for found in filter(None, map(compiled(_FAILED_TEST).match, lines)):
            yield Sighting("test", found[found.lastindex or 0], found.string)
    end = _end_of_checks(command, lines) if kind != "other" and outcome != "failed" else len(lines)
    has_failed = output.startswith("Exit code") or "error" in map(sign_of, lines[end:])
    programs = programs_of(command)
    seen = [
        *_faults(programs, lines[:end], kind, outcome),
        *_faults(programs, lines[end:], "other", "failed" if has_failed else "passed"),
    ]
    # What a conflict or a cancelled call prints is no fault, but a missing tool beside it is one.
    routine = filter(compiled(_IS_ROUTINE).search, lines if seen else ())
    is_routine = any(sign_of(line) != "warning" for line in routine)
    yield from (each for each in seen if not is_routine or each.kind in _NEVER_ROUTINE)


def _end_of_checks(command: str, lines: list[str]) -> int:
    """What follows the checks' last verdict is from the program after them, if there is one."""
    programs = [part.program for part in pipelines(command)]
    last = [program for program in programs if not (is_builtin(program) or is_viewer(program))][-1:]
    if len(programs) < 2 or [*map(kind_of, last)] != ["other"]:
        return len(lines)
    passes = [n for n, line in enumerate(lines, 1) if "passed" in (sign_of(line) or "")]
    return max(passes, default=len(lines))


def _faults(
    programs: list[str], lines: list[str], kind: Kind, outcome: Outcome
) -> Iterator[Sighting]:
    for line in lines:
        sign = sign_of(line)
        if sign is None and outcome != "failed":
            continue
        if compiled(_SAYS_NOTHING).search(line) or compiled(_IS_ROUTINE).search(line):
            continue
        if sign == "warning":
            if compiled(_MATTERS).search(line) and not _rule_in(line):
                yield Sighting("warning", template_of(compiled(_FROM_PATH).sub(r"\1", line)), line)
        elif cause := _cause(line, programs):
            is_trouble = outcome == "failed" or (kind != "test" and sign == "error")
            if _is_blocked(cause) or (is_trouble and not _is_expected(cause[0], kind)):
                yield from cause
        elif outcome == "failed" and kind in ("other", "build") and _complains(line, sign, lines):
            yield Sighting("error", template_of(line), line)


def tool_symptoms(tool: str, error: str, path: str | None, *, is_edit: bool) -> Iterator[Sighting]:
    """An edit that misses its place is the agent's slip, so only a blocked edit counts."""
    line = re.sub(r"</?tool_use_error>", "", error.partition("\n")[0])[:300]
    if compiled(_IS_ROUTINE).search(line) or compiled(_SAYS_NOTHING).search(line):
        return
    cause = _cause(line, [tool])
    if path and not is_edit and re.search(r"(?i)not exist|no such file|not found", line):
        yield Sighting("path", _tail(path), f"{_tail(path)}: {line.partition('.')[0]}")
    elif cause and cause[0].kind == "too-large":
        yield Sighting("too-large", _tail(path or tool), line)
    elif cause and (not is_edit or _is_blocked(cause)):
        yield from cause
    elif not path:
        yield Sighting("error", template_of(line), line)


def _cause(line: str, programs: list[str]) -> list[Sighting] | None:
    for kind, pattern in _CAUSES:
        if found := compiled(f"(?i){pattern}").search(line):
            key = found.groupdict().get("key") or template_of(line)
            if kind == "blocked":  # it seldom says why, so what it blocks is the cause
                return [Sighting(kind, program, line) for program in programs] or None
            key = _tail(key) if kind == "path" else key.partition("=")[0].rstrip(".")
            return [Sighting(kind, key.lower() if kind == "denial" else key, line)]
    return None


def _is_blocked(cause: list[Sighting] | None) -> bool:
    return cause is not None and cause[0].kind == "blocked"


def _is_expected(seen: Sighting, kind: Kind) -> bool:
    """`ls x` asks whether x is there, and tests provoke errors and open files that are not."""
    if kind == "test" and seen.kind in ("error", "path"):
        return seen.kind == "error" or "not found" not in seen.line
    return seen.kind == "path" and seen.line.partition(":")[0] in _ONLY_ASKS


def _complains(line: str, sign: str | None, lines: list[str]) -> bool:
    """A line with no known shape counts only as the first thing that a failed command said."""
    is_first = lines[0].startswith("Exit code") and lines[1:2] == [line]
    return sign == "error" or (sign == "mention" and is_first)


def _tail(path: str) -> str:
    """The same file has the same end in every checkout."""
    parts = path.rstrip("/.").split("/")
    return "/".join(
        parts[-2:] if path.startswith(("/", "..", PROJECT)) or ":" in parts[0] else parts
    )


def _rule_in(line: str) -> str | None:
    found = next(filter(None, (compiled(pattern).search(line) for pattern in _RULES)), None)
    return found[found.lastindex or 0] if found else None


def _broken_rules(lines: list[str], kind: Kind) -> Iterator[Sighting]:
    """Some tools name a rule on a later line than the one that says what is wrong."""
    message = ""
    for line in lines:
        sign = sign_of(line)
        if sign and "passed" not in sign and (rule := _rule_in(line)):
            is_below = line.startswith("= ")
            if kind != "test" or is_below or sign == "fault":
                rule = rule.replace("-", "_") if is_below else rule
                yield Sighting("lint", rule, message or line if is_below else line)
        elif sign == "lint failed" and compiled(_UNFORMATTED).search(line):
            yield Sighting("lint", "formatting", line)
        elif line.startswith(("error", "warning")):
            message = line
