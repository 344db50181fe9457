"""Applies the tables of rules. Each finder first narrows the text down with a cheap test."""

import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache

from forge_assets.text.secrets.arguments import ARGUMENTS
from forge_assets.text.secrets.labels import Span, places
from forge_assets.text.secrets.phrases import HINTS, PHRASES
from forge_assets.text.secrets.rules import Rule
from forge_assets.text.secrets.values import is_key, is_password
from forge_assets.text.shell import spelled_pipelines

_compiled = cache(re.compile)  # late, as most rules are never needed
_WORD = re.compile(r"[^\W_]+|<<|/")
_ARGUMENTS = [(rule, set(rule.words.split())) for rule in ARGUMENTS]
_HINTS = [(rule, set(rule.words.split())) for rule in HINTS]

_FLAG = re.compile(
    r"-(?<=[ \"']-)(?:[a-zA-Z]{0,5}[pPuUSb] |h?[pPuUw]|[akvEN] |-\S{0,12}"
    r"(?:user|auth|cert|cookie|stdin|token|body|value|data))"
)
_LINE = re.compile(r"(?:[^\n]++|(?<=[\\|])\n)*+")
# Prose around a command: the apostrophe in `don't` opens no quote, and a backtick ends the command.
_NOT_SHELL = re.compile(r"(?<=[a-zI])'(?=(?:[tsmd]|re|ve|ll) )|`")

_PHRASE_WORDS = [(word, rule) for rule in PHRASES for word in rule.words.split()]
_VALUE = r"""\\?["'`]?+((?<=["'`])[^\n"'`\\]{1,200}(?=\\?["'`])|[^\s"'`\\]{1,500}+)"""

# A text's outline: `a` for a letter, `0` for a digit or a sign typed for a letter.
_LETTERS, _DIGITS = string.ascii_lowercase + "#%^&*_", string.digits + "!@$"
_CLASSES = bytes(
    ord("a" if char in _LETTERS else "0" if char in _DIGITS else "-" if char in "-+.~" else " ")
    for char in map(chr, range(256))
)
_DIGIT_IN_WORD = re.compile(rb"0(?:(?<=a0)|(?<=a-0))[^ ]*+(?<=[^ ]{6})")
_REST_OF_KEY = re.compile(r"/[A-Za-z0-9+/]{1,200}")
_CLINGING = re.compile(r"^-[pP]?|@(?:tcp|unix|db|localhost)$")
# What stands before a part of a path, an escape or an id.
_BEFORE_NO_SECRET = re.compile(r"""(?:/[^\s"'`]*/[^\s"'`]*|\\|(?:\bid|_id|Id|ID)"?: ?"?)\Z""")
# These count inside a longer word too, as in `resetpassword` and in scripts without spaces.
_INNER_WORD = re.compile("passw(?:or)?ds?|secrets?|token|密[码碼钥]|口令|パスワード|비밀번호|암호")


def argument_secrets(text: str, lower: str) -> Iterator[Span]:
    """Only lines with a flag that a rule needs, or with `passwd`, are read as commands."""
    end = 0
    hints = [flag.start() for flag in _FLAG.finditer(text)]
    for at in sorted([*hints, *places("passwd", text)]) if "passwd" in text else hints:
        if at >= end:
            start, end = _line_around(text, at)
            for rule in _rules_for(lower[start:end], _ARGUMENTS):
                spans = _in_commands(rule, text[start:end])
                yield from ((start + first, start + last) for first, last in spans)


def phrase_secrets(text: str, lower: str) -> Iterator[Span]:
    """A phrase is only tried where its word stands."""
    for word, rule in [pair for pair in _PHRASE_WORDS if pair[0] in lower]:
        pattern, done = _compiled(rule.pattern.replace("§", _VALUE), re.IGNORECASE), 0
        for at in places(word, lower):
            if at >= done and (match := pattern.match(text, at)):
                yield from _judged(rule, match, trailing=".,;:?)")
                done = match.end()


def hinted_secrets(text: str, lower: str) -> Iterator[Span]:
    """Few words hold a digit and look like a password, so only the text around those is read."""
    classes = lower.encode().translate(_CLASSES)
    for found in _DIGIT_IN_WORD.finditer(classes):
        start = classes.rfind(b" ", 0, found.start()) + 1
        if value := _password_in(text[start : found.end()]):
            start = text.index(value, start)
            if _is_hinted(value, text, start):
                rest = _REST_OF_KEY.match(text, start + len(value)) if is_key(value) else None
                yield start, rest.end() if rest else start + len(value)


@lru_cache(maxsize=16384)
def _password_in(word: str) -> str | None:
    """The word without the Markdown, flag or host that clings to it, if it is like a password."""
    value = word.strip(".*")
    value = _CLINGING.sub("", value) if "@" in value or value.startswith("-") else value
    return value if is_password(value[:200]) else None


def _is_hinted(value: str, text: str, start: int) -> bool:
    end = start + len(value)
    before, after = text[max(start - 120, 0) : start], text[end : end + 60]
    if _BEFORE_NO_SECRET.search(before) or ("&" in value and after.startswith("=")):
        return False
    around = _INNER_WORD.sub(_set_apart, f"{before}§{after}".lower())
    return any(
        _hint_pattern(rule).search(around) and rule.judge(value[:200])
        for rule in _rules_for(around, _HINTS)
    )


def _set_apart(word: re.Match[str]) -> str:
    """The word, with a space on each side where a longer word hides it."""
    before, after = word.string[word.start() - 1], word.string[word.end() : word.end() + 1]
    return " " * before.isalpha() + word[0] + " " * (after.isalpha() and not word[0].isascii())


@cache
def _hint_pattern(rule: Rule) -> re.Pattern[str]:
    words = "|".join(rule.words.split())
    pattern = rule.pattern.replace("WORD", rf"(?<![^\W_])(?:{words})(?![^\W_])")
    return re.compile(pattern, re.MULTILINE)


def _rules_for(lower: str, table: list[tuple[Rule, set[str]]]) -> list[Rule]:
    words = set(_WORD.findall(lower))
    return [rule for rule, its_words in table if not words.isdisjoint(its_words)]


def _line_around(text: str, at: int) -> Span:
    """A line goes on after a backslash or a pipe."""
    start = text.rfind("\n", 0, at) + 1
    while text.endswith(("\\\n", "|\n"), 0, start):
        start = text.rfind("\n", 0, start - 1) + 1
    return start, line.end() if (line := _LINE.match(text, at)) else at


def _in_commands(rule: Rule, line: str) -> Iterator[Span]:
    if not (needs := _compiled(rule.needs)).search(line):
        return
    # Any word may be the program, as prose or `docker exec db` can come first.
    names = rule.words.replace(" ", "|")
    programs = _compiled(rf"(?:(?<![\w/.\0])|(?<=bin/)|(?<=\./))(?<!-name )(?:{names})(?![a-z:])")
    pattern = _compiled(rule.pattern.replace("§", r"(\S+)"))
    for pipeline, positions in spelled_pipelines(_NOT_SHELL.sub(";", line)):
        offset = 0
        for command in pipeline.split(" | ") if needs.search(pipeline) else ():
            if program := programs.search(command):
                at = offset + program.start()
                for match in pattern.finditer(command[program.start() :]):
                    for start, end in _judged(rule, match, trailing=",]"):
                        yield positions[at + start], positions[at + end - 1] + 1
            offset += len(command) + len(" | ")


def _judged(rule: Rule, match: re.Match[str], trailing: str) -> Iterator[Span]:
    parts = _compiled(rule.each).finditer(match.string, *match.span(1)) if rule.each else [match]
    for part in parts:
        group = part.lastindex or 0
        value = part[group].rstrip(trailing)
        if rule.judge(value[:200].replace("\0", " ")):
            yield part.start(group), part.start(group) + len(value)


RULED_FINDERS = (argument_secrets, phrase_secrets, hinted_secrets)
