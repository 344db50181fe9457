"""The remedy that worked: what the sessions that got past a cause agree on, and its wording."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from forge_assets.agents.records import ROOT
from forge_assets.detectors.changes import Change, ChangeKind, is_wrapper
from forge_assets.detectors.troubles import Said
from forge_assets.detectors.ways_round import is_unsafe
from forge_assets.model.text import one_line, plural


class _Kind(NamedTuple):
    share: float
    """So many of the sessions that got past a cause must agree."""
    told: str
    rule: str


# The more direct kinds come first, and win a near tie.
_KINDS: dict[ChangeKind, _Kind] = {
    "with": _Kind(0.4, "{program} with {what} then passed", "Run {programs} with {what}."),
    "without": _Kind(0.4, "{program} without {what} then passed", "Run {programs} without {what}."),
    "folder": _Kind(0.4, "{program} then passed from {what}", "Run {programs} from {what}."),
    "unsandboxed": _Kind(
        0.4,
        "{program} then passed outside the sandbox",
        'On "{quote}", the sandbox is the cause. Ask to run the command outside it.',
    ),
    "after": _Kind(0.5, "{program} passed after {what}", "Run {what} before {programs}{why}."),
    "instead": _Kind(0.5, "{what} then worked instead", "Use {what}, not {failed}."),
    "edited": _Kind(0.6, "{program} passed after an edit to {what}", 'On "{quote}", edit {what}.'),
    "deleted": _Kind(0.6, "{program} passed after {what} was deleted", ""),
    "again": _Kind(
        0.6,
        "{program} passed when it was simply run again",
        'When {programs} says "{quote}", run it once more before you change anything.',
    ),
}
_ANY_FOLDER = "Check the working folder before you give a path: the shell stays where `cd` left it."
_HOMES = r"[/\\](?:users|home)[/\\]"
_PERSONAL = rf"(?i){_HOMES}|\*{{4}}"
_BRIEF = 80
_OF_ALL_SESSIONS = 1 / 3
_Votes = dict[str, tuple[Change, Said]]


class Remedy(NamedTuple):
    change: Change
    """Its `shown` is as much as most sessions typed alike."""
    replaced: Change | None
    """What the same sessions took out of the command, where they put something in."""
    voters: list[Said]
    """One failure from each session where it worked."""

    @property
    def program(self) -> str:
        return Counter(said.work for said in self.voters).most_common(1)[0][0]

    @property
    def is_unsafe(self) -> bool:
        return is_unsafe(self.program, self.change)

    @property
    def dropped(self) -> Change | None:
        return self.change if self.change.kind == "without" else self.replaced

    def told(self, sessions: int) -> str:
        is_one = 2 * sum(said.work == self.program for said in self.voters) > len(self.voters)
        program = f"`{self.program}`" if is_one else "the command"
        said = _KINDS[self.change.kind].told.format(program=program, what=self._what)
        return f"In {len(self.voters)} of {plural(sessions, 'session')}, {said}."

    def rule(self, quote: str) -> str:
        kind, last = self.change.kind, self.voters[-1]
        shared = _shared([said.work for said in self.voters], share=1)
        if kind == "after" and shared:  # what comes before `git branch -d` is not for every use
            typed = _shared([said.recovery.input for said in self.voters if said.recovery], share=1)
            if flagged := re.match(rf"{re.escape(shared)}(?: -[\w-]++(?! \w+=))+", typed):
                shared = flagged[0]
        failed = f"`{last.file}`" if last.file else f'the {last.program} tool for "{last.input}"'
        rule = _ANY_FOLDER if kind == "folder" and not self.change.what else _KINDS[kind].rule
        if kind == "without" and self.change.what.endswith(f" {self.program.split()[-1]}"):
            rule = "Use {programs}, not {what}."  # it was another program's verb for the same job
        quote = quote.removeprefix("error: ").replace('"', "'").rstrip(".")
        is_brief = len(quote) <= _BRIEF and not re.search(_PERSONAL, quote)
        return rule.format(
            why=f', to avoid "{quote}"' * is_brief,
            what=self._what,
            programs=f"`{shared}`" if shared else self._most_programs,
            quote=one_line(re.sub(rf"(?i)\S*{_HOMES}\S*", "…", quote), _BRIEF),
            failed=f"`{self.program}`" if last.is_shell else failed,
        )

    @property
    def _most_programs(self) -> str:
        shared = _shared([said.work for said in self.voters])
        return f"`{shared}`" if shared else "commands"

    @property
    def _what(self) -> str:
        kind, what, shown = self.change.kind, self.change.what, self.change.shown
        if kind == "folder" and what in ("", ROOT):
            return "the repository root" if what else "another folder"
        if kind == "instead" and what.startswith("the "):
            return what
        named = f"`{what if is_wrapper(self.change) or kind == 'without' else shown}`"
        return f"{named} in place of `{self.replaced.what}`" if self.replaced else named


def agreed_remedy(failures: Iterable[tuple[str, Said]], sessions: int) -> Remedy | None:
    """`failures` are those that were got past, each with its session, out of so many `sessions`."""
    votes, recovered = defaultdict[tuple[str, str], _Votes](dict), set[str]()
    for session, said in failures:
        recovered.add(session)
        for change in _credited(said):
            # A program that mends may or may not be followed by another run of what failed.
            kind = "after" if change.kind == "instead" else change.kind
            votes[kind, change.what].setdefault(session, (change, said))
    least = max(2, _OF_ALL_SESSIONS * sessions)
    found = [_remedy(cast, votes) for cast in votes.values() if len(cast) >= least]
    found = [r for r in found if len(r.voters) >= _KINDS[r.change.kind].share * len(recovered)]
    found = [remedy for remedy in found if _is_fit(remedy.change)]
    most, order = max((len(remedy.voters) for remedy in found), default=0), [*_KINDS]

    def rank(remedy: Remedy) -> tuple[object, ...]:
        change, count = remedy.change, len(remedy.voters)
        is_minor = 4 * count < 3 * most
        return remedy.is_unsafe, is_minor, order.index(change.kind), not change.what, -count

    if (best := min(found, key=rank, default=None)) is None or not _is_addition(best):
        return best
    # What the same sessions also added is a part of it.
    also = [r.change for r in found if r is not best and _is_addition(r) and not r.is_unsafe]
    also = [c for c in also if _agree(votes["with", c.what], votes["with", best.change.what])]
    words = [best.change.shown, *(change.shown for change in also)]
    whole = [word for word in words if not any(word in other for other in words if other != word)]
    return best._replace(change=Change("with", best.change.what, " ".join(whole)))


def _is_addition(remedy: Remedy) -> bool:
    return remedy.change.kind == "with" and not is_wrapper(remedy.change)


def _agree(others: _Votes, cast: _Votes) -> bool:
    return 4 * len(others.keys() & cast) >= 3 * len(cast)


def _is_fit(change: Change) -> bool:
    """To leave an operand out is to do less. A secret, or a path in a home, is one person's."""
    is_operand = change.what == change.shown and not change.what.startswith("-")
    is_personal = re.search(_PERSONAL, f"{change.what} {change.shown}")
    return not (is_personal or (change.kind == "without" and is_operand))


def _credited(said: Said) -> list[Change]:
    """Where a check was skipped, or the code was put right, nothing else can claim the success."""
    assert said.recovery
    changes = said.recovery.changes
    if said.kind == "lint" and (said.recovery.edited_code or Change("again") in changes):
        return []
    return [c for c in changes if c.kind == "with" and is_unsafe(said.program, c)] or changes


def _remedy(cast: _Votes, votes: dict[tuple[str, str], _Votes]) -> Remedy:
    changes = [change for change, _ in cast.values()]
    [(kind, _)] = Counter(change.kind for change in changes).most_common(1)
    what, shown = changes[0].what, _shared([change.shown for change in changes])
    # The start of a value is no value, and a wrapper is told by the program after it.
    if is_wrapper(changes[0]) or (kind == "with" and "=" in changes[0].shown):
        [(shown, _)] = Counter(change.shown for change in changes).most_common(1)
    replaced = (
        next(iter(others.values()))[0]
        for (its_kind, _), others in votes.items()
        if (kind, its_kind) == ("with", "without") and _agree(others, cast)
    )
    if what.endswith("=") and re.search(_PERSONAL, shown):  # its name still tells what is needed
        shown = f"{what}…"
    change = Change(kind, what, max(what, shown, key=len))
    return Remedy(change, next(replaced, None), [said for _, said in cast.values()])


def _shared(texts: list[str], share: float = 0.51) -> str:
    """The longest start, in whole words and folders, that so many of them have."""
    starts = Counter(
        text[:end]
        for text in texts
        for end in range(1, min(len(text), 80) + 1)
        if text[end : end + 1] in ("", " ", "/")
    )
    return max(
        (start for start, n in starts.items() if n >= share * len(texts)), key=len, default=""
    )
