"""Judges how much a value looks like a secret, whatever it is called."""

import re
from enum import IntEnum


class Look(IntEnum):
    HARMLESS = 0
    """A variable, a call, a placeholder, a path or a sentence."""
    WORD = 1
    """`letmein`: a weak password, or just a word."""
    MIXED = 2
    """`hunter2`: no word of code or prose."""
    DIGEST = 3
    """Hexadecimal or a UUID: a key, or a hash or id."""
    RANDOM = 4


_KEYWORDS = frozenset(
    """true false null none nil undefined string number boolean bool bytes text varchar object
    unknown required optional missing expired invalid incorrect wrong empty unset hidden redacted
    masked value input await async function lambda return yield include omit same-origin inherit
    read write option options argument parameter flag instead default requires
    enabled disabled failed error https http header bearer basic token tokens""".split()
)
_HARMLESS_FORMS = {
    "placeholder": r"[$%#]?(?:\{[\w.:{ -]*|\([\w ./-]*|\[[\w. -]*|<[\w ./|-]*)(?:[])}>].{0,2})?",
    "example": r".*(?:\*\*\*|\.\.\.|xxxx|XXXX).*|(?i:your)[-_ ][A-Za-z_ -]+",
    "template": r".*(?:\$\{|\{\{).*|<[%?].*|\{(?:\*\*)?[a-z_.]{3,}[!(\[].*",
    "format": r"%[-+#.\d]*[a-z](?:.{0,3}|[_:-].*)|[A-Z]?[a-z]+=(?:%[a-z])?",
    "concatenation": r" ?\+ ?[A-Za-z_.]+(?:[ ,()+].*)?",
    "variable": r"\$(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*\d?)(?:[-/:.\[$][\w/.$>\]-]*)?",
    "substitution": r"\$\([a-z].*|%\w+%|\$env:.*",
    "constant": r"[A-Z][A-Z\d]*(?:_[A-Z]+\d?)+",
    "regex": r".*(?:\(\?[:=!<P]|\[(?:\^|a-z|A-Z|0-9)|\\[Uu][\da-f]{4}).*",
    "path, URL or flag": r"(?:~|\.\.?|/[a-z.]{2,12}|/Users)/.*|/[a-z_/-]+|\w+://.*|--[a-z-]+",
    "file": r"[\w./-]+\.(?:[a-z]{1,4}:\d.*|json|ya?ml|pem|key|txt|md|[jt]sx?|py|go)",
    "version or date": r"[v^~>=]*\d+(?:\.\d+)+.{0,12}|\d{4}-\d\d-\d\d.{0,20}",
    "quantity or colour": r"\d{1,4}(?:(?:-[a-z]+)+|[a-z]{1,2})|#[\dA-Fa-f]{6}",
    "algorithm or type": (
        r"(?i:base|sha-?|utf-?|u?int|float|oauth|argon|pbkdf|aes-?|[hre]s|ed)\d+(?:id|url|-\w+)?"
    ),
    "sentence": r"[A-Z][a-z]+ [a-z]+ .*|(?=.* ).*\b(?i:password|token|key)\b.*",
    "punctuation": r"[\W_]*",
}
_HARMLESS = re.compile("|".join(_HARMLESS_FORMS.values()))
_IDENTIFIER = r"[A-Za-z_]++\d{0,3}+(?:[A-Za-z_]{3,}+)?+"
_MEMBERS = rf"[*&!@:]*{_IDENTIFIER}(?:(?:[?!]?\.|::|->){_IDENTIFIER})*+"
_CALL = re.compile(
    rf"({_MEMBERS})[.!]?[(\[<{{](?:[\w.,:=&*(\[<>)\]{{}} -]*|[\w.]{{0,3}}[/$].*)[;}}]?"
)
_VARIABLE = re.compile(rf"{_MEMBERS}!?")
_ONE_WORD = re.compile(r"[A-Z]?[a-z]+!?|[A-Z]+|\w*\d\w*!?|[A-Za-z_.]+\d{2,}!?")
_WORDS = re.compile(r"(?:[^\W\d]|[-./ '+:])+")
_DIGEST = re.compile(r"(?:0x|\w{1,20}:)?(?:[\da-f-]{16,}|[\dA-F-]{16,})(?::[\da-f-]+)?")
_LONG_RUN = re.compile(r"[A-Za-z\d]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CAPITALISED = re.compile(r"[A-Z][a-z]{3,}")
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][aeiouy][a-z]?|[AEIOU][a-z]{1,2}")


def look_of(value: str, *, is_literal: bool) -> Look:
    """`is_literal` says that the value stands where a variable could not, as between quotes."""
    if len(value) < 4 or value.lower() in _KEYWORDS or _HARMLESS.fullmatch(value):
        return Look.HARMLESS
    if _DIGEST.fullmatch(value):
        return Look.DIGEST
    if _is_call(value) or (not is_literal and _is_variable(value)):
        return Look.HARMLESS
    if is_random(value):
        return Look.RANDOM
    is_too_long_for_a_word = len(value) >= 20 and value.isalpha() and value.islower()
    if len(value) < 5 or (_WORDS.fullmatch(value) and not is_too_long_for_a_word):
        return Look.WORD
    return Look.MIXED


def is_random(value: str) -> bool:
    """A long value is random if it cannot be read, or falls into pieces too short for words."""
    if len(value) < 16 or " " in value:
        return False
    if any(map(_is_unreadable, _LONG_RUN.findall(value))):
        return True
    pieces = _PIECE.findall(value)
    size = sum(map(len, pieces))
    return size < 3.5 * len(pieces) and sum(map(len, _SYLLABLES.findall(value))) < 0.7 * size


def _is_unreadable(run: str) -> bool:
    if (digits := sum(map(str.isdigit, run))) >= 4:
        return digits < len(run)
    is_camel_case = sum(map(len, _CAPITALISED.findall(run))) > 0.6 * len(run)
    vowels = sum(map(run.lower().count, "aeiou"))
    return len(run) >= 20 and vowels < len(run) / 4 and not is_camel_case


def _is_call(value: str) -> bool:
    call = _CALL.fullmatch(value)
    return call is not None and _is_readable_name(call[1])


def _is_variable(value: str) -> bool:
    """`config.token` and `newPassword` are code. `letmein` and `hunter2` need not be."""
    is_name = _VARIABLE.fullmatch(value) and not _ONE_WORD.fullmatch(value)
    return bool(is_name) and _is_readable_name(value)


def _is_readable_name(name: str) -> bool:
    return _SYLLABLES.search(name) is not None and not any(map(is_random, name.split(".")))
