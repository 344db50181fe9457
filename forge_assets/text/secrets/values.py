"""Judges how much a value looks like a secret, whatever it is called."""

import re
from enum import IntEnum
from functools import lru_cache


class Look(IntEnum):
    HARMLESS = 0  # a variable, a call, a placeholder, a path or a sentence
    WORD = 1  # `letmein`: a weak password, or just a word
    MIXED = 2  # `hunter2`: no word of code or prose
    DIGEST = 3  # hexadecimal or a UUID: a key, or a hash or id
    RANDOM = 4


_KEYWORDS = frozenset(
    """true false null none nil undefined string number boolean bool bytes text varchar object
    unknown required optional missing expired invalid incorrect wrong empty unset hidden redacted
    masked value input await async function lambda return yield include omit same-origin inherit
    read write option options argument parameter flag instead default requires username
    enabled disabled failed error https http header bearer basic token tokens""".split()
)
# What a sentence says about a password: a participle, an adjective, an adverb or a small word.
_PREDICATE = re.compile(
    r".*(?:ed|ing|[ai]ble|(?<!f)ly|ive|ous|ful|less|[ae]nt|[cimnru]al|ever|[mt]ic|ary|ory|tion|where|text"
    r"|[dkstvw]en|[ao]wn|secure|correct|valid|safe|empty|blank|clear|plain|short|strong|random"
    r"|long|weak|simple|complex|unique|private|public|secret|right|ready|stale|fine|okay|good"
    r"|al(?:ways|most)|still|there|under|inside|within|about|above|below|after|before|either"
    r"|rather|stuck|bogus|quite|maybe|better|(?:an)?other|(?:thei|you)rs?|th[eo]se|which|while|since|because"
    r"|reset|built|found|bound|split|exact|equal|similar|common|unclear|hard|easy|gone|lost|here"
    r"|continue|login|match|bcrypt|scrypt|argon|ascii|unicode|chars|characters"
    r"|enough|itself|instead|indeed|perhaps|often|twice|fresh"
    r"|separate|complete|obsolete|-date|eight|twelve)(?:e?r)?"
)
_HARMLESS_FORMS = {
    "placeholder": r"[$%#]?(?:\{[\w.:{ -]*|\([\w ./-]*|\[[\w. -]*|<[\w ./|-]*)(?:[])}>].{0,2})?",
    "example": r".*(?:\*\*\*|\.\.\.|xxxx|XXXX|_xxx|REDACTED).*|(?i:(?:[a-z]+_)?your[-_ ][a-z_ -]+)",
    "template": r".*(?:\$\{|\{\{).*|<[%?].*|\{(?:\*\*)?[a-z_.]{3,}[!(\[].*",
    "format": r"%[-+#.\d]*[a-z](?:.{0,3}|[_:-].*)|[A-Z]?[a-z]+=(?:%[a-z])?",
    "concatenation": r" ?\+ ?[A-Za-z_.]+(?:[ ,()+].*)?",
    "variable": r"\$(?:[A-Z_][A-Z\d_]*|[a-z_][A-Za-z_]*\d?)(?:[-/:.\[$][\w/.$>\]-]*)?",
    "substitution": r"\$\([a-z].*|%\w+%|\$env:.*",
    "constant": r"[A-Z][A-Z\d]*(?:_[A-Z]+\d?)+",
    "code": r"[\w.]*[A-Za-z]{3}\((?:[a-z_]{4,})?|(?:password|token)(?:[A-Z][a-z]+)+|\\x[\da-f].*",
    "regex": r".*(?:\(\?[:=!<P]|\[(?:\^|a-z|A-Z|0-9)|\\[Uu][\da-f]{4}).*",
    "path, URL or flag": r"(?:~|\.\.?|/[a-z.]{2,12}|/Users)/.*|/[a-z_/-]+|.*\w://.*|--[a-z-]+",
    "account at an address": r"[a-z][\w-]*@\d+(?:\.\d+){3}(?::.*)?",
    "other path": r"(?:/[A-Z]?[a-z]{3,}){2}.*|[A-Z]:[\\/].*",
    "file": r"[\w./-]*\.(?:[a-z]{1,4}:\d.*|json|ya?ml|pem|key|txt|md|[jt]sx?|py|go|env[\w.]*)",
    "data file": r"[\w./-]*\.(?:t?gz|tar|zip|csv|log|sql|pdf|png|jpe?g|parquet|html|toml|crt)",
    "version or date": r"[v^~>=]*\d+(?:\.\d+)+.{0,12}|\d{4}-\d\d-\d\d.{0,20}",
    "quantity or colour": r"\d{1,4}(?:(?:-[a-z]+)+|[a-z]{1,2})|#[\dA-Fa-f]{6}|\d{1,4}/\d{1,4}",
    "algorithm or type": (
        r"(?i:base|sha-?|utf-?|u?int|float|oauth|argon|pbkdf|aes-?|[hre]s|ed|web|secp|pkcs|rfc)\d+"
        r"(?:id|url|k1|(?:auth)?-\w+|(?:[A-Z_][a-z]{2,}|auth)*+(?:::.*)?)"
    ),
    "sentence": r"[A-Z][a-z]+ [a-z]+ .*|(?=.* ).*\b(?i:password|token|key)\b.*",
    "punctuation": r"[\W_]*",
}
_HARMLESS = re.compile("|".join(_HARMLESS_FORMS.values()))
_IDENTIFIER = r"[A-Za-z_]++\d{0,3}+(?:[A-Za-z_]{3,}+)?+"
_MEMBERS = rf"[*&!@:]*{_IDENTIFIER}(?:(?:[?!]?\.|::|->){_IDENTIFIER})*+"
_CALL = re.compile(
    rf"({_MEMBERS})[.!]?[(\[<{{](?:[\w.,:?=&*+(\[<>)\]{{}} -]*|[\w.]{{0,3}}[/$].*)[;}}]?"
)
_VARIABLE = re.compile(rf"{_MEMBERS}!?")
_ONE_WORD = re.compile(
    r"[A-Z]?[a-z]+!?|[A-Z]+|\w*\d\w*!?|[A-Za-z_.]+\d{2,}!?|[A-Z][a-z]*\d[a-z]{2}.*"
)
_WORDS = re.compile(r"(?:[^\W\d]|[-./ '+:])+")
_DIGEST = re.compile(r"(?:0x|\w{1,20}:)?(?:[\da-f-]{16,}|[\dA-F-]{16,})(?::[\da-f-]+)?")
_LONG_RUN = re.compile(r"[A-Za-z\d]{16,}")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_CAPITALISED = re.compile(r"[A-Z][a-z]{3,}|^[a-z]{3,12}(?=\d?[A-Z][a-z]{3})")
_SYLLABLES = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z][aeiouy][a-z]?|[AEIOU][a-z]{1,2}")
_HEX = re.compile(r"[\da-f]{24,128}")
_PORTS = re.compile(r"\d{1,5}|[\d.]+(?::\d+)+(?:/\w+)?")
# How people make up a password. `Windows10`, `db01` and `Report2024.pdf` are none of these.
_MADE_UP_FORMS = {
    "digits and signs": (
        r"(?=.*\d)(?=.*[A-Za-z]{2})"
        r"(?=.*(?:[!#$%^&]|\w\*|\w@(?!v\d|.*\.|[a-z]{2,}[a-z-]*\d+$)))\S+"
    ),
    "digits for letters": r"[A-Za-z]++(?<![a-z]{5})[0134][a-z]{2}[\w-]*",
    "signs for letters": r"[A-Z][a-z]*(?:@|\$\$|!)[A-Za-z$]{3,}\d*!?",
    "scattered digits": r"(?![A-Z]+\d[A-Z][a-z]{3})(?=.*[A-Z][a-z\d])(?:[A-Za-z_]*+\d++){2}[\w-]*",
    "many digits": r"(?:[A-Za-z]{1,3}-?[A-Za-z]{0,2}\d++-?){3,}+[A-Za-z]{0,3}",
    "a word and a number": r"[A-Z]?[a-z]{4,}[1-9]\d|[A-Za-z]{3,}123\d{0,3}",
    "a word and a year": r"(?:[A-Z][a-z]+[-_.]|[A-Z]?[a-z]{4,})(?:19|20)\d\d",
    "words and a number": r"[A-Z]?[a-z]++(?:[-_]?[A-Z][a-z]+){1,2}[-_]?\d{2,}",
    "a number in words": r"[A-Za-z][a-z]++(?:\d\d+|[3-9])[A-Z][a-z]+",
    "words joined by signs": r"(?=.*\d)[A-Z]\d?[a-z][a-z\d]*(?:[-_.#!][A-Z\d][a-z\d]*+){1,2}",
    "a favourite": r"(?i:pass(?:word)?|secret|hunter|admin|qwerty|letmein|welcome|changeme)\d+",
}
_MADE_UP = re.compile("|".join(_MADE_UP_FORMS.values()))
_CHOSEN = re.compile(r"[A-Za-z][a-z]++(?:[-_.]?[A-Z\d]?[a-z]++){0,3}+[-_.#*+]?\d{0,8}[A-Za-z]?")
_LOOK_ALIKE_FORMS = {
    "hash": r"[\da-f-]++|[\dA-F]++|[\da-f]{7,}+[-^].*|#[\da-f]++",
    "branch or resource": r"[a-z]{2,}(?:[-_][a-z\d]{1,12}+){2,}|[a-z]+-v\d+|%[\dA-F]{2}.*",
    "status, library": r"[A-Za-z_-]+(?:[235]0\d|4[0-2]\d)(?:[A-Z_]\D*)?|[a-z]?[aeiou][a-z]+4[a-z]+",
    "function": r"(?:get|set|is|has|use|handle|parse|check|create|test|to|on)(?:[A-Z][a-z]+)+\d+",
    "size": r"[A-Za-z_]*[a-z](?:16|32|64)(?:[A-Z][a-z]+)*|\w*(?:256|512)\w{0,10}",
    "machine or platform": (
        r"(?i:[a-z]*(?:user|server|host|node|worker|prod|phase|step|task|issue|release|build)"
        r"|windows|ubuntu|debian|python|java|chrome|safari|react|postgres|mysql)\d+"
    ),
    "id": r"(?:toolu|msg|req|call|sha\d+|pk)[_-].*|(?:Test|test_)[A-Z].{16,}",
    "file or host": r".*\.[a-z]{2,4}(?:#.*)?",
    "reference": r"#.*_.*|[a-z-]+#\d\d+|(?i:pr|mr|gh|issue|bug|step|item|user)#[\d-]+",
    "version or sum": r"[a-z-]+@(?:[\^~].*|\d\d?)|[a-z]\w*\*[\d+]+",
}
_LOOK_ALIKE = re.compile("|".join(_LOOK_ALIKE_FORMS.values()))


@lru_cache(maxsize=4096)
def look_of(value: str, *, is_literal: bool) -> Look:
    """`is_literal` says that the value stands where a variable could not, as between quotes."""
    if len(value) < 4 or value.lower() in _KEYWORDS or _HARMLESS.fullmatch(value):
        return Look.HARMLESS
    if _DIGEST.fullmatch(value):
        return Look.DIGEST
    call = _CALL.fullmatch(value)
    if (call and _is_readable_name(call[1])) or (not is_literal and _is_variable(value)):
        return Look.HARMLESS
    if is_random(value):
        return Look.RANDOM
    is_too_long_for_a_word = len(value) >= 20 and value.isalpha() and value.islower()
    if len(value) < 5 or (_WORDS.fullmatch(value) and not is_too_long_for_a_word):
        return Look.WORD
    return Look.MIXED


def is_value(value: str) -> bool:
    """Whether it is a secret in a place that is sure to hold one."""
    return look_of(value, is_literal=True) > Look.HARMLESS and not _PORTS.fullmatch(value)


def is_mixed(value: str) -> bool:
    return look_of(value, is_literal=True) >= Look.MIXED


def is_key(value: str) -> bool:
    """Whether it is random, and not a hash or a name."""
    return _LONG_RUN.search(value) is not None and look_of(value, is_literal=False) == Look.RANDOM


def is_password(value: str) -> bool:
    """Whether it looks so like a password or a key that a hint nearby is enough."""
    is_other = len(value) < 6 or _LOOK_ALIKE.fullmatch(value)
    return not is_other and (is_made_up(value) or is_key(value))


def is_chosen(value: str) -> bool:
    """Whether it is words with a digit. Code has such names too, so the hint must be strong."""
    is_words = len(value) <= 28 and _CHOSEN.fullmatch(value) is not None
    return is_words and not _LOOK_ALIKE.fullmatch(value.replace("#", "")) and is_mixed(value)


def is_hex_key(value: str) -> bool:
    """Forty digits are most often a commit's hash."""
    return len(value) != 40 and _HEX.fullmatch(value) is not None


def is_token(value: str) -> bool:
    return is_key(value) or look_of(value, is_literal=False) == Look.DIGEST


def is_no_predicate(value: str) -> bool:
    """Whether the words after `password is` are the password, and not a remark about it."""
    is_remark = value.find(" ") != 4 and _PREDICATE.fullmatch(value.lower().split()[0])
    return not is_remark and look_of(value, is_literal=False) > Look.HARMLESS


def is_made_up(value: str) -> bool:
    """Whether it looks like a password that someone chose. Ids and hashes are longer."""
    return len(value) <= 28 and _MADE_UP.fullmatch(value) is not None and is_mixed(value)


def is_random(value: str) -> bool:
    """A long value is random if it cannot be read, or falls into pieces too short for words."""
    if len(value) < 16 or " " in value or _is_camel_case(value):
        return False
    if any(map(_is_unreadable, _LONG_RUN.findall(value))):
        return True
    pieces = _PIECE.findall(value)
    size = sum(map(len, pieces))
    return size < 3.5 * len(pieces) and sum(map(len, _SYLLABLES.findall(value))) < 0.7 * size


def _is_unreadable(run: str) -> bool:
    if (digits := sum(map(str.isdigit, run))) >= 4:
        return digits < len(run)
    vowels = sum(map(run.lower().count, "aeiou"))
    return len(run) >= 20 and vowels < len(run) / 4 and not _is_camel_case(run)


def _is_camel_case(value: str) -> bool:
    return sum(map(len, _CAPITALISED.findall(value))) > 0.6 * len(value)


def _is_variable(value: str) -> bool:
    """`config.token` and `newPassword` are code. `letmein` and `hunter2` need not be."""
    is_name = _VARIABLE.fullmatch(value) and not _ONE_WORD.fullmatch(value)
    return bool(is_name) and _is_readable_name(value)


def _is_readable_name(name: str) -> bool:
    return _SYLLABLES.search(name) is not None and not any(map(is_random, name.split(".")))
