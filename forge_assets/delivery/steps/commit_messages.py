"""Reads what a commit message says about slices and phases."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from forge_assets.code.git_log import GitCommit
from forge_assets.code.history import History
from forge_assets.model.paths import slice_key
from forge_assets.text.patterns import lazy

_ID = r"\d{1,4}(?:\.\d{1,3})*[a-z]?(?![a-z\d])"
_SLICES = lazy(
    rf"\bslices[-_ #]?(?P<many>{_ID}(?:(?:\s?[+,&/–]\s?|-|,? and | to )(?:s)?{_ID})*)"
    rf"|(?:\bslice[-_ #]?|(?<![\w.])(?-i:S)|(?<=\d[/ ])s)"
    rf"(?P<one>{_ID}(?:(?:[+&/–-]| \+ )s?{_ID})*)",
    re.I,
)
_MAY_NAME_SLICES = lazy(r"[sS](?i:lices?[-_ #]?)?\d")  # a test ten times quicker than `_SLICES`
_PHASE = lazy(r"\bphase[-_ ]?(\d+(?:\.\d+)*[a-z]?\b|(?<=[-_ ])[a-z][\w.-]*\w)", re.I)
_CONVENTIONAL = lazy(r"(\w+)(?:\(([^)]*)\))?!?:\s*")
_SQUASHED = lazy(r"^(?:[*-] |\s{4})(\w+(?:\([^)\n]*\))?!?: .*)", re.M)
_NOT_WORK = lazy(r"revert\b|merge (branch|pull|remote)|\w+\(plans?\)|plans?[:(]", re.I)
_MAX_RANGE = 30


class Claim(Struct):
    """One line's claim to carry out some slices."""

    slice_keys: list[str]
    phase: str | None
    text: str
    """The line without its prefix and its mentions of slices and phases."""
    scope: str
    is_explicit: bool
    """Its subject says "slice". A bare `S3` may be a storage service, and a body an aside."""
    is_squashed: bool


class Claims:
    """The claims of each commit that makes any."""

    def __init__(self, history: History) -> None:
        likely = (c for c in history.commits if _MAY_NAME_SLICES.search(f"{c.subject} {c.body}"))
        self.by_sha = {c.sha: found for c in likely if (found := list(_claims(c)))}


def _claims(commit: GitCommit) -> Iterator[Claim]:
    if len(commit.parents) > 1 or _NOT_WORK.match(commit.subject):
        return
    first_line = commit.body.partition("\n")[0]
    squashed = _SQUASHED.findall(commit.body)
    claim = _claim(commit.subject, first_line)
    if claim is None and not squashed:
        claim = _claim(f"{commit.subject} {first_line}", "")
        claim = claim and replace(claim, is_explicit=False)
    if claim:
        yield claim
    for line in squashed:
        if not _NOT_WORK.match(line) and (inner := _claim(line, commit.subject, is_squashed=True)):
            yield inner


def _claim(line: str, context: str, *, is_squashed: bool = False) -> Claim | None:
    mention = _SLICES.search(line)
    if mention is None:
        return None
    prefix = _CONVENTIONAL.match(line)
    phase = _PHASE.search(line) or _PHASE.search(context)
    text = line[prefix.end() if prefix else 0 :]
    in_scope = prefix is not None and mention.start() < prefix.end()
    return Claim(
        slice_keys=list(_keys(mention["many"] or mention["one"])),
        phase=phase[1] if phase else None,
        text=text if in_scope else _PHASE.sub("", _SLICES.sub("", text)),
        scope=_PHASE.sub("", _SLICES.sub("", prefix[2] or "")) if prefix else "",
        is_explicit="slice" in mention[0].lower(),
        is_squashed=is_squashed,
    )


def _keys(listed: str) -> Iterator[str]:
    """`3+5` is two slices, and `4-6` is three."""
    for first, last in re.findall(rf"({_ID})(?:(?:[-–]| to )s?({_ID}))?", listed, re.I):
        if first.isdigit() and last.isdigit() and 0 < int(last) - int(first) <= _MAX_RANGE:
            yield from map(str, range(int(first), int(last) + 1))
        else:
            yield slice_key(first)
