"""Finds labelled secrets: a name that says secret, a binding, and a value that looks like one.

The less sure the name and the binding are, the more the value must look like a secret.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import lru_cache

from forge_assets.text.secrets.values import Look, is_random, look_of

Span = tuple[int, int]

# Names. Each holds one of the hints, and only the text around a hint is looked at.
NAME_HINTS = "key token secret pass pw auth cred bearer sig= signature cookie _pat".split()
# Most hints are in words like these, which are quicker to skip than to judge.
_OTHER_WORD = re.compile(
    r"(?:pass(?:e[ds]|ing)|_pat(?:h|tern)s?|author)\b|\w{,40}+(?:[./]|\([\w)])"
    r"|(?<= )[a-z]++ (?!(?:is|was|to|as|for|o[fnr]|string|bearer|basic|token) )[a-z]{1,15}[ ,\n]"
)
_SECRET_WORD = re.compile(
    r"(?:(?P<sure>passw(?:or)?d|pass_?phrase|passcode|(?<=_)pass|pwd|(?<=_)pw|secret|bearer"
    r"|(?:db|pg|ssh|smtp|mail|ftp|store|key|require|root|admin|user|bind|new|old)(?:pass|pw)"
    r"|masterauth"
    r"|(?:api|access|private|account|signing|encryption|secret|master|auth|license)_?key"
    r"|(?:api|access|auth|refresh|bot|session)_?token)"
    r"|(?P<likely>(?<!put_)token|credentials?|(?<![a-z])(?:o?auth|authorization|creds))"
    r"|(?P<vague>keys?|tokens?|secrets|passwords|cookies?|(?<![a-z])(?:pass|pw|pat|sig|signature)))"
    r"(?![a-z])"
)
# `token_url` and `cache_key` hold no secret.
_ABOUT_A_SECRET = re.compile(
    r"_(?:url|uri|endpoint|host|path|file|dir|name|type|kind|field|label|prefix|env|var|ref|arn"
    r"|(?<!secret_)id|hash|sha\d*|digest|fingerprint|count|length|len|size|limit|usage|budget|ttl|timeout|at"
    r"|expiry|expires|mode|method|provider|policy|pattern|regex|error|message|stdin"
    r"|email|user|username|commit|rev|revision|branch|version)s?(?:_|$)"
)
_NO_SECRET = re.compile(
    r"(?:^|_)(?:(?:cache|primary|foreign|sort|partition|idempotency|public|pub|publishable|host"
    r"|object|row|gpg|recv)_?key|(?:max|min|num|total|page|next|is|has|design|colou?r|theme)_token"
    r"|(?:existing|pull|tls)_secret)"
)
_NAME_TAIL = re.compile(r"[\w-]{1,40}")
_NAME_CHARACTERS = string.ascii_letters + string.digits + "_-"
_WORD_BREAK = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[- ]")

# Bindings: what stands between a name and its value.
_GAP = r"[ \t]{0,40}+"
_QUOTE = r"""(?:\\{0,3}["'`])"""
_NAME_END = rf"{_QUOTE}?\]?(?:\*\*)?(?: \([\w ]{{1,30}}\))?"
_TYPE = r"(?:\??: ?[\w&'\[\]<>|.? ]{1,30}?| string|\[\d{0,4}\])"
_ASSIGNMENT = rf"{_TYPE}?{_GAP}(?:[:?]?=(?![=>~])|=>)|{_GAP}:(?![:?])(?:-|\*\*(?= ))?"
_VALUE_WORD = rf"{_QUOTE}?(?i:value|default){_QUOTE}? ?[:=]"
_VALUE_FIELD = rf"[\s,]{{1,40}}{_VALUE_WORD}| --(?:value|body)[ =]"
_ELEMENT = (
    r"(?: [^<>\n]{1,60})?>(?=[^<>\n]{1,200}</|[^<>\s]{200})|</\w{1,10}>\s{0,40}<(?:string|value)>"
)
_PROSE = r"(?: (?:for|of|on|to)(?: [\w.@-]{1,40}){1,3}?)?(?: (?:is|was|to|as)(?: now)?:? |: )"
_ARGUMENT = rf"(?:\(|,|\)?{_GAP}(?:[=!]==?|\|\||\?\?|or\b)){_GAP}(?={_QUOTE})(?!{_VALUE_WORD})"
_NEXT_LINE = rf"{_GAP}[:=]{_GAP}(?:[|>]-?|```\w{{0,10}})?\n\s{{0,40}}(?:```\w{{0,10}}\n)?"
_TABLE_CELL = r" {1,40}+\|(?= [^|\n]{1,400}\|)"
# An assignment is `firm`. A value on the next line, in the next cell or in a call stands `apart`.
_BINDING = (
    rf"(?P<apart>{_NEXT_LINE}|{_TABLE_CELL}|{_ARGUMENT})"
    rf"|(?P<firm>{_ASSIGNMENT}|{_VALUE_FIELD})|(?P<element>{_ELEMENT})"
    rf"|(?P<prose>{_PROSE})|(?P<space>[ \t](?:[-–—→] |-> )?(?![a-z_-]+=|[\[\])}}]))"
)

# Values. A separator ends a bare value only where another field or command follows it.
_BARE = r"""(?:[^\s"'`,;&<\\…]|[,;&<](?![\s&"'`/\\]|[A-Za-z_][\w-]{0,20}[=:][^=\s]|$))"""
_QUOTED = r"(?:(?!(?P=quote))(?:[^\n…\\]|\\.))"
_SCHEME = r"(?P<scheme>(?i:bearer|basic|token|bot|apikey) )?"
_MAX_JUDGED = 200  # only a value's start is judged, or each name in it would read it all again
_LABELLED = re.compile(
    rf"(?P<closing>{_NAME_END})(?:{_BINDING}){_GAP}"
    rf"(?:\*\*(?=\w))?(?:[bru@]?(?P<quote>{_QUOTE})(?:\"\"|'')?+)?{_SCHEME}"
    rf"(?![\s,;])(?P<value>(?(quote){_QUOTED}|{_BARE}){{4,{_MAX_JUDGED}}}+)"
)
_PUNCTUATION = ".:?*|)]}>"
_REST = re.compile(rf"{_BARE}*+")
_ENDS_LIKE_CODE = re.compile(r".*(?:[a-z.](?:Password|Secret|Token|Key|Str|String)|\.\w+|[)}])")
_RESOURCE = re.compile(r"[a-z]+\d?(?:[-/][a-z]*+\d{0,4}+)++")
_COMMIT_OR_NAME = re.compile(r"[\da-f]{7,12}|[\da-f]{40}|[a-z\d]*+(?:[-./_@][a-z\d]*+)++")
_LINE_END = re.compile(r"""[ \t]{0,40}(?:$|#|["']$)""", re.MULTILINE)


def labelled_secrets(text: str, lower: str, hints: Iterable[int]) -> Iterator[Span]:
    done = 0
    for at in hints:
        if at >= done and not _OTHER_WORD.match(lower, at) and (span := _secret_after(text, at)):
            yield span
            done = span[1]


def _secret_after(text: str, hint_at: int) -> Span | None:
    name, name_end = _name_around(text, hint_at)
    least = _least_look(name)
    if least is None or not (match := _LABELLED.match(text, name_end)):
        return None
    value = match["value"]
    value = value if match["quote"] or value.endswith("...") else value.rstrip(_PUNCTUATION)
    if _is_neighbour(match, name, value):
        return None
    least, is_literal = _least_look_when_bound(match, name, least), _is_literal(match, name)
    look = look_of(value, is_literal=is_literal)
    if look < least or (look == Look.WORD and _repeats_name(value, name, is_literal=is_literal)):
        return None
    start, end = match.span("value")
    if end - start >= _MAX_JUDGED and (rest := _REST.match(text, end)):
        value = text[start : rest.end()].rstrip(_PUNCTUATION)
    return start, start + len(value)


def _is_neighbour(match: re.Match[str], name: str, value: str) -> bool:
    """Whether the value is the name of a stored secret, or only the next argument."""
    if name in ("secret", "--secret") and _RESOURCE.fullmatch(value):
        return name == "--secret" or not (match["firm"] or " is" in match[0])
    if not (match["space"] or match["apart"]) or _is_flag(match, name):
        return False
    if match.string.endswith(f"${name}", 0, match.start()):
        return True
    if match["apart"]:
        return match["apart"][0] == "," and not match["closing"] and not name.isupper()
    is_name = _COMMIT_OR_NAME.fullmatch(value) and not is_random(value.rpartition("/")[2][:19])
    return name.islower() and not name.startswith("pass") and "_" not in name and bool(is_name)


def _name_around(text: str, at: int) -> tuple[str, int]:
    """A hint's whole name, and its end. In prose, `API key` and `cache key` are one name."""
    before, tail = text[max(at - 40, 0) : at], _NAME_TAIL.match(text, at)
    end = tail.end() if tail else at
    head = before.rstrip(_NAME_CHARACTERS)
    if before.endswith(" ") and text[at:end].lower() in ("key", "token"):
        head = before[:-1].rstrip(string.ascii_letters)
    return before[len(head) :] + text[at:end], end


@lru_cache(maxsize=4096)
def _least_look(name: str) -> Look | None:
    """How a value must look to be a secret under this name. None if the name says no secret."""
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    found = list(_SECRET_WORD.finditer(words))
    if not found or _NO_SECRET.search(words) or _ABOUT_A_SECRET.search(words, found[-1].end()):
        return None
    is_compound = "_" in words and " " not in name
    is_last = words[found[-1].end() :] in ("", "_value", "_base")
    if any(word["sure"] for word in found) or (name[0] == "-" and words in ("pass", "pw")):
        return Look.WORD if is_last else Look.MIXED
    if any(word["likely"] for word in found):
        if is_last and (name.isupper() or is_compound or name.startswith("--")):
            return Look.WORD
        return Look.MIXED if is_last or name.isupper() else Look.DIGEST
    return Look.DIGEST if is_compound else Look.RANDOM


def _least_look_when_bound(match: re.Match[str], name: str, for_name: Look) -> Look:
    """A plain word counts only where code or prose would not put one."""
    if match["scheme"] and match["firm"] and for_name <= Look.MIXED:
        return Look.WORD if len(match["value"]) >= 12 else Look.MIXED
    if match["firm"] and match["quote"] and for_name == Look.MIXED and "-" in match["value"]:
        return Look.WORD  # someone chose `token: "for-my-bot"`, but a parser met `token: "else"`
    is_whole = match["quote"] or _is_tight(match) or _LINE_END.match(match.string, match.end())
    if match["element"] or _is_flag(match, name) or (match["firm"] and is_whole):
        return for_name
    if name.isupper() and match["quote"] == "'" and (match["space"] or match["apart"]):
        return for_name  # as SQL and PHP set one
    if match["prose"] and match["quote"] in ("'", '"') and name.lower().startswith("pass"):
        return for_name
    if match["firm"] or match["prose"]:
        return max(for_name, Look.MIXED)
    is_lookup = match["apart"] == "(" and not name.startswith(("set", "with"))
    if for_name > Look.WORD or is_lookup or (match["closing"] and match["space"]):
        return max(for_name, Look.DIGEST)
    return Look.MIXED


def _is_literal(match: re.Match[str], name: str) -> bool:
    """Whether the value is surely not a variable: it is quoted, or in a shell, XML or YAML."""
    if match["quote"] or match["element"] or match["scheme"] or _is_flag(match, name):
        return True
    if _is_tight(match) and (name.isupper() or name.startswith("--")):
        return not match["value"].startswith(("os.", "process.env", "settings."))
    is_yaml = match["firm"] == ":" and _LINE_END.match(match.string, match.end()) is not None
    return is_yaml and "pass" in name.lower() and not _ENDS_LIKE_CODE.fullmatch(match["value"])


def _is_flag(match: re.Match[str], name: str) -> bool:
    is_flag = name.startswith("--") or (name[0] == "-" and "pass" in name.lower())
    return is_flag and bool(match["space"]) and not match["closing"]


def _is_tight(match: re.Match[str]) -> bool:
    """Whether it is `name=value` with no space after the sign, as in a shell."""
    return match["firm"] == "=" and match.end("firm") == match.start("value")


def _repeats_name(value: str, name: str, *, is_literal: bool) -> bool:
    """`login(password=password)` passes a variable on. `PASSWORD=password` is a weak password."""
    if is_literal and value in ("password", "secret"):
        return False
    return _WORD_BREAK.sub("_", value).lower() in _WORD_BREAK.sub("_", name).lower()
