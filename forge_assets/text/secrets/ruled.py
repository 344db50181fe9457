"""Applies the tables of rules. Each finder first narrows the text down with a cheap test."""

import re
import string
from collections.abc import Iterator
from functools import cache, lru_cache

from forge_assets.text.secrets.labels import NAME_HINTS, Span, labelled_secrets
from forge_assets.text.secrets.rules import ARGUMENTS, HINTS, PHRASES, Rule
from forge_assets.text.secrets.values import is_chosen, is_hex_key, is_key, is_password
from forge_assets.text.shell import spelled_pipelines

_compiled = cache(re.compile)  # late, as most rules are never needed
_LETTER = r"[\da-zà-џ]"  # of the scripts that put spaces between words
_WORD = re.compile(rf"{_LETTER}+|<<|/|密[码碼钥]|口令|パスワード|비밀번호|암호")
_ARGUMENTS = [(rule, set(rule.words.split())) for rule in ARGUMENTS.values()]
_HINTS = [(rule, set(rule.words.split())) for rule in HINTS.values()]

_FLAG = re.compile(
    r"-(?<=[ \"']-)(?:[a-zA-Z]{0,5}[pPuUSb] |h?[pPuUw]|[akvEN] |-\S{0,12}"
    r"(?:user|auth|cert|cookie|stdin|token|body|value|data))"
)
_LINE = re.compile(r"(?:[^\n]++|(?<=[\\|])\n)*+")
# Prose around a command: the apostrophe in `don't` opens no quote, and a backtick ends the command.
_NOT_SHELL = re.compile(r"(?<=[a-zI])'(?=(?:[tsmd]|re|ve|ll) )|`")

_PHRASE_WORDS = [(word, rule) for rule in PHRASES.values() for word in rule.words.split()]
# One pass over a text finds all the words that share a rare letter. Each word holds one of these.
_RARE_LETTERS = "kpgcubf"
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
_IN_PATH = re.compile(r"""/[^\s"'`/]*+/[^\s"'`]*+\Z""")
_BEFORE_NAME = re.compile(
    r"""(?:(?:\bid|_id|Id|ID)"?: ?"?|\b(?:origin|feat|feature|fix)/"""
    r"|\b(?:branch|checkout(?: -b)?|commit|class|const|def|func|function|import) `?)\Z"
)
# These count inside a longer word too, as in `resetpassword`.
_INNER_WORD = re.compile("passw(?<=[a-z]passw)|secret(?<=[a-z]secret)|token(?<=[a-z]token)")


def argument_secrets(text: str, lower: str) -> Iterator[Span]:
    """Only lines with a flag that a rule needs, or with `passwd`, are read as commands."""
    end, words = 0, re.finditer("passwd", text) if "passwd" in text else ()
    for at in sorted(map(re.Match.start, [*_FLAG.finditer(text), *words])):
        if at >= end:
            start = text.rfind("\n", 0, at) + 1
            while text.endswith(("\\\n", "|\n"), 0, start):  # the line before goes on
                start = text.rfind("\n", 0, start - 1) + 1
            end = line.end() if (line := _LINE.match(text, at)) else at
            for rule in _rules_for(lower[start:end], _ARGUMENTS):
                spans = _in_commands(rule, text[start:end])
                yield from ((start + first, start + last) for first, last in spans)


def worded_secrets(text: str, lower: str) -> Iterator[Span]:
    """A label or a phrase is only tried where its word stands."""
    places: dict[str, list[int]] = {}
    for gate, scan in _word_scans():
        for found in scan.finditer(lower) if gate in lower else ():
            word = found[found.lastindex or 0]
            places.setdefault(word, []).append(found.end() - len(word))
    if places:
        hints = sorted([at for word in places if word in NAME_HINTS for at in places[word]])
        yield from labelled_secrets(text, lower, hints)
        for word, rule in _PHRASE_WORDS:
            if word in places:
                yield from _in_phrases(rule, text, places[word])


@cache
def _word_scans() -> list[tuple[str, re.Pattern[str]]]:
    """A pattern for each rare letter, after a text that is quicker to look for."""
    scans, left = [], {*NAME_HINTS, *dict(_PHRASE_WORDS)}
    for letter in _RARE_LETTERS:
        words = sorted(word for word in left if letter in word)
        ends = "|".join(f"{w.partition(letter)[2]}(?<=({w}))" for w in map(re.escape, words))
        scans.append((letter if words[1:] else words[0], re.compile(f"{letter}(?:{ends})")))
        left -= set(words)
    return scans


def _in_phrases(rule: Rule, text: str, places: list[int]) -> Iterator[Span]:
    pattern, done = _compiled(rule.pattern.replace("§", _VALUE), re.IGNORECASE), 0
    for at in places:
        if at >= done and (match := pattern.match(text, at)):
            done = match.end()
            if _compiled(rule.needs, re.IGNORECASE).search(text, max(at - 100, 0), done):
                yield from _judged(rule, match, trailing=".,;:?)")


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
    return value if is_password(value[:200]) or is_chosen(value) or is_hex_key(value) else None


def _is_hinted(value: str, text: str, start: int) -> bool:
    end = start + len(value)
    before, after = text[max(start - 120, 0) : start], text[end : end + 60]
    is_code = after.startswith(("(", "{", " := ")) or ("&" in value and after.startswith("="))
    if is_code or before.endswith("\\") or _IN_PATH.search(before):
        return False
    around = _INNER_WORD.sub(r" \g<0>", f"{before}§{after}".lower())
    patterns = (_hint_pattern(r) for r in _rules_for(around, _HINTS) if r.judge(value[:200]))
    return any(hint.search(around) for hint in patterns) and not _BEFORE_NAME.search(before)


@cache
def _hint_pattern(rule: Rule) -> re.Pattern[str]:
    word = rf"(?<!{_LETTER})(?:{rule.words.replace(' ', '|')})(?!{_LETTER})"
    return re.compile(rule.pattern.replace("WORD", word), re.MULTILINE)


def _rules_for(lower: str, table: list[tuple[Rule, set[str]]]) -> list[Rule]:
    words = set(_WORD.findall(lower))
    return [rule for rule, its_words in table if not words.isdisjoint(its_words)]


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
