"""Matches a file's lines to the edits that added them.

A line that is long, and that the file has once, is an anchor: its hash alone says where it is
from. The other lines take their origin from the anchors beside them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from itertools import pairwise
from typing import Literal, NamedTuple
from zlib import crc32

from forge_assets.agents.line_hashes import TELLING, squeezed
from forge_assets.code.blame import Blamed, Line

Rule = Literal[
    "exact", "whole-file", "moved", "reformatted", "neighbours", "common-line", "undated"
]
CONFIDENCE: dict[Rule, float] = {
    "exact": 0.95,
    "whole-file": 0.85,
    "moved": 0.7,
    "reformatted": 0.7,
    "neighbours": 0.6,
    "undated": 0.5,
    "common-line": 0.4,
}
_CLOCKS_DIFFER = timedelta(minutes=1)
_JUST_BEFORE = timedelta(hours=12)
_RARE = 30
"""A line of so many characters is seldom typed twice by chance, even in another file."""
_NEAR = 3
"""How many anchors on each side help to choose among the edits that added a line."""
_BY_CHANCE = 2
"""So many anchors of an edit may be in someone else's version of the file."""
_MOST_WRAPPED = 12
"""The most lines that a formatter is taken to make of one."""
_MOST_RIVALS = 50
"""The most edits that are weighed for one line."""
_MARKS = b"()[]{},;"
_OTHER_QUOTES = bytes.maketrans(b"'\"", b"\"'")


@dataclass(frozen=True, eq=False)
class Written:
    """An edit."""

    call_id: str
    file_id: str
    at: datetime
    added: frozenset[int]
    is_whole: bool
    is_here: bool
    """It was to this file, under any of its names."""
    is_undated: bool = False
    """It was made by `at`, but may have been long before."""
    is_creation: bool = False
    """It wrote the whole file, and nothing shows that there was one before."""
    undone_at: datetime | None = None
    """When a commit first took out a third of its lines."""

    def is_before(self, commit: Blamed | None) -> bool:
        """An amend or a squash keeps an older author date. A rewrite gets no such benefit."""
        if commit is None:
            return True
        is_rewrite = self.is_whole and self.is_here and not self.is_creation
        latest = commit.authored_at if is_rewrite else commit.committed_at
        return self.at <= max(latest, commit.authored_at) + _CLOCKS_DIFFER


class Origin(NamedTuple):
    edit: Written
    rule: Rule


def anchor_hashes(lines: list[Line]) -> dict[int, int]:
    """The hash of each anchor, by its place."""
    texts = [squeezed(line.text) for line in lines]
    counts = Counter(texts)
    return {n: crc32(t) for n, t in enumerate(texts) if len(t) >= TELLING and counts[t] == 1}


def origins(lines: list[Line], edits: list[Written]) -> list[Origin | None]:
    """`edits` come oldest first."""
    return [
        Origin(found.edit, "undated")
        if found and found.edit.is_undated and not found.edit.is_before(line.commit)
        else found
        for line, found in zip(lines, _Matcher(lines, edits).found, strict=True)
    ]


class _Matcher:
    def __init__(self, lines: list[Line], edits: list[Written]) -> None:
        self._lines, self._texts = lines, [squeezed(line.text) for line in lines]
        self._hashes = list(map(crc32, self._texts))
        self._holders: dict[int, list[Written]] = defaultdict(list)
        for edit in edits:
            for line in edit.added:
                self._holders[line].append(edit)
        self._added_here = {line for edit in edits if edit.is_here for line in edit.added}
        self.found: list[Origin | None] = [None] * len(lines)
        anchors = list(anchor_hashes(lines))
        for place, number in enumerate(anchors):
            near = anchors[max(place - _NEAR, 0) : place + _NEAR + 1]
            self.found[number] = self._anchor(number, [self._hashes[n] for n in near])
        self._spread()
        for number in self._unknown() if self._added_here else ():
            self._reformatted(number)
        self._spread()
        for number in self._unknown():
            self.found[number] = self._common(number)
        self._drop_chance(anchors)
        self._join_gaps()

    def _unknown(self) -> Iterator[int]:
        return (n for n, text in enumerate(self._texts) if text and self.found[n] is None)

    def _candidates(self, line_hash: int, number: int) -> list[Written]:
        commit, holders = self._lines[number].commit, self._holders.get(line_hash, [])
        latest = holders[-20 * _MOST_RIVALS :]
        in_time = [edit for edit in latest if edit.is_before(commit)]
        return in_time or [edit for edit in latest if edit.is_undated and edit.is_here]

    def _anchor(self, number: int, near: list[int]) -> Origin | None:
        def support(edit: Written) -> int:
            return len(edit.added.intersection(near))

        edits = self._candidates(self._hashes[number], number)[-_MOST_RIVALS:]
        if here := [edit for edit in edits if edit.is_here]:
            # A file that is written again keeps what an earlier edit had put in it.
            fresh = [edit for edit in here if not edit.is_whole or edit is here[0]]
            best = max(reversed(fresh), key=support)
            return Origin(best, "whole-file" if best.is_whole else "exact")
        best_elsewhere = max(edits, key=support, default=None)
        if best_elsewhere is None:
            return None
        # What agents put in many files, such as an import, a person may well have typed too.
        is_rare = len({edit.file_id for edit in edits}) == 1
        is_sure = support(best_elsewhere) + (len(self._texts[number]) >= _RARE) >= 2
        return Origin(best_elsewhere, "moved") if is_rare and is_sure else None

    def _spread(self) -> None:
        """Down and then up from each known line, for as long as its edit has the next one."""
        for numbers in (range(len(self._lines)), range(len(self._lines) - 1, -1, -1)):
            edit = None
            for number in (number for number in numbers if self._texts[number]):
                if origin := self.found[number]:
                    edit = origin.edit
                elif edit and self._hashes[number] in edit.added and self._is_in_time(edit, number):
                    self.found[number] = Origin(edit, "neighbours")
                else:
                    edit = None

    def _is_in_time(self, edit: Written, number: int) -> bool:
        return edit.is_undated or edit.is_before(self._lines[number].commit)

    def _reformatted(self, first: int) -> None:
        """A formatter wraps a line, swaps its quotes, and adds a last comma or semicolon."""
        joined = b""
        for last in range(first, min(first + _MOST_WRAPPED, len(self._lines))):
            if self.found[last] or not self._texts[last]:
                return
            closes = self._texts[last][:1] in b")]}"
            joined = (joined.removesuffix(b",") if closes else joined) + self._texts[last]
            spellings = [joined, joined.rstrip(b",;"), joined + b";"]
            spellings += [text.translate(_OTHER_QUOTES) for text in spellings]
            for text in spellings if len(joined) >= TELLING else ():
                if crc32(text) not in self._added_here or text == self._texts[first]:
                    continue
                if here := [edit for edit in self._candidates(crc32(text), first) if edit.is_here]:
                    origin = Origin(here[-1], "reformatted")
                    self.found[first : last + 1] = [origin] * (last + 1 - first)
                    return

    def _common(self, number: int) -> Origin | None:
        commit = self._lines[number].commit
        edits = (
            self._candidates(self._hashes[number], number) if len(self._texts[number]) > 3 else []
        )
        for edit in reversed(edits):
            if edit.is_here and (commit is None or edit.at >= commit.authored_at - _JUST_BEFORE):
                return Origin(edit, "common-line")
        return None

    def _drop_chance(self, anchors: list[int]) -> None:
        """Whoever writes a file afresh types some stock lines of an edit that was thrown away."""
        unknown = Counter[Blamed | None]()
        matched = Counter[tuple[Written, Blamed | None]]()
        for number in anchors:
            commit, origin = self._lines[number].commit, self.found[number]
            unknown[commit] += -1 if origin else 1
            if origin:
                matched[origin.edit, commit] += 1

        @cache
        def is_chance(edit: Written, commit: Blamed | None) -> bool:
            is_undone = edit.undone_at and (commit is None or edit.undone_at < commit.committed_at)
            if not edit.is_here or unknown[commit] <= 0:
                return False
            is_gone = 2 * len(edit.added.intersection(self._hashes)) < len(edit.added)
            return is_gone and bool(is_undone or matched[edit, commit] <= _BY_CHANCE)

        for number, (line, origin) in enumerate(zip(self._lines, self.found, strict=True)):
            if origin and is_chance(origin.edit, line.commit):
                self.found[number] = None

    def _join_gaps(self) -> None:
        """A blank line or a lone bracket goes with the nearest lines of its commit, if known."""
        worded = [n for n, text in enumerate(self._texts) if self.found[n] or text.strip(_MARKS)]
        for above, below in pairwise([-1, *worded, len(self._lines)]):
            for number in range(above + 1, below):
                commit = self._lines[number].commit
                sides = [
                    self.found[n]
                    for n in (above, below)
                    if 0 <= n < len(self._lines) and self._lines[n].commit == commit
                ]
                if sides and sides[0] and sides[-1]:
                    self.found[number] = Origin(sides[0].edit, "neighbours")
