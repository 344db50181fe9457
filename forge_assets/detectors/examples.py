"""What to show of a cause that has no agreed remedy: the likeliest way that one session took."""

from collections import Counter

from forge_assets.detectors.causes import Cause, Line
from forge_assets.detectors.changes import Change
from forge_assets.detectors.evidence import listed
from forge_assets.detectors.ways_round import is_unsafe


def best_example(cause: Cause) -> str:
    sessions, ways = cause.survey.sessions, [(x, _safe_changes(cause, x)) for x in cause.failures]
    taken = {(line.hit.node_id, c.kind, c.what) for line, changes in ways for c in changes or ()}
    support = Counter((kind, what) for _, kind, what in taken)

    def worth(way: tuple[Line, list[Change] | None]) -> tuple[int, int]:
        """What other sessions did too, and then what took the fewest calls."""
        line, changes = way
        if changes is None or line.said.recovery is None:
            return -1, 0
        votes = max((support[c.kind, c.what] for c in changes), default=0)
        is_sure = line.said.recovery.is_same_job or votes > 1
        is_telling = is_sure and (changes or line.said.recovery.edited_code)
        return (votes, -line.said.recovery.calls) if is_telling else (-1, 0)

    line, changes = best = max(reversed(ways), key=worth)
    name, way = sessions[line.hit.node_id].name, line.said.recovery
    if worth(best)[0] < 0 or way is None:
        what = f", at `{line.said.input}`" if line.said.input else ""
        return f"The latest example is in session {name}{what}.{_hint(cause)}"
    steps = [_step(change) for change in changes or () if change.kind in ("after", "edited")]
    steps = steps or ["an edit"] * way.edited_code
    how = f" after {listed(steps, 2)}" if steps else ""
    how += "".join(f" from `{c.what}`" for c in changes or () if c.kind == "folder" and c.what)
    how += " outside the sandbox" * (Change("unsandboxed") in way.changes)
    return f"The best example is session {name}, where `{way.input}` worked{how}.{_hint(cause)}"


def _safe_changes(cause: Cause, line: Line) -> list[Change] | None:
    """None if the failure was not got past, or only by skipping a check."""
    way = line.said.recovery
    if way is None or way.at > cause.survey.window.end:
        return None
    if any(is_unsafe(line.said.program, change) for change in way.changes):
        return None
    return [] if line.said.kind == "lint" else way.changes  # a narrower run passes too


def _step(change: Change) -> str:
    named = f"`{change.shown or change.what}`"
    return f"an edit to {named}" if change.kind == "edited" else named


def _hint(cause: Cause) -> str:
    [(hint, times)] = Counter(said.hint for said in cause.said).most_common(1)
    is_forced = any(is_unsafe(cause.programs[0], Change("with", word)) for word in hint.split())
    is_fit = hint and 2 * times > len(cause.said) and not is_forced and "--help" not in hint
    return f' The tool itself says "{hint}".' if is_fit else ""
