"""When an error was met before, and what got sessions past it."""

import re
from collections.abc import Iterator

from forge_assets.agents.commands.signs import sign_of
from forge_assets.agents.commands.symptoms import Sighting, command_symptoms, lines_of
from forge_assets.detectors.causes import Cause, Line, stored_lines
from forge_assets.detectors.survey import LONG_AGO, Hit, Survey
from forge_assets.detectors.troubles import COMMAND_FAILURE, LINT, Said
from forge_assets.memory.printed import likeness, names, printed_lines
from forge_assets.memory.rows import Recalled, origin_of
from forge_assets.memory.ways import Way, ways_past
from forge_assets.model.table import grouped
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph
from forge_assets.text.templates import shape_number, shape_of, template_of

_PRINTED = """
SELECT call_id, session_id, occurred_at, command, output, programs FROM commands
WHERE outcome = 'failed' AND list_contains(shapes, $shape) ORDER BY occurred_at, call_id, position
"""
_UNSAFE = " That skips a check or destroys something: it is what agents did, and no advice."
_VARIABLE = r"\b[A-Z]+(?:_[A-Z]+)+\b"
_PROMPT = "SELECT prompt_id FROM tool_calls WHERE id = $id"


def all_time(graph: Graph) -> Survey:
    return Survey(graph, Window(LONG_AGO, graph.as_of))


def named_by(line: Line) -> str:
    """What is at fault, if a line in the same words about something else is another error."""
    name = line.hit.cause.rpartition("/")[2].lstrip("-")
    is_named = line.said.wording is not None or line.said.kind == "test"
    is_part = line.hit.cause != template_of(line.said.line) and names(line.said.line, name)
    return name if is_named and is_part else "".join(re.findall(_VARIABLE, line.said.line)[:1])


def met_before(graph: Graph, text: str, limit: int) -> list[Recalled]:
    survey, printed = all_time(graph), printed_lines("\n".join(lines_of(text)))
    stored = [*stored_lines(survey, COMMAND_FAILURE), *stored_lines(survey, LINT)]
    stored.sort(key=lambda line: line.hit.at)
    seen = command_symptoms("", printed, "other", "failed")
    groups = _alike(stored, printed, seen) or _in_outputs(graph, stored, printed, seen)
    groups, asked = groups or _but_for_a_name(stored, printed), _words(text)

    def nearness(line: Line) -> float:
        own = _words(line.said.line)
        return round(len(own & asked) / (len(own) or 1), 1)

    def rank(lines: list[Line]) -> tuple[object, ...]:
        return lines[0].said.kind == "warning", _is_trailer(lines), -max(map(nearness, lines))

    rows: dict[str | None, Recalled] = {}
    for lines in sorted(groups, key=rank)[: limit + 1]:
        for row in _rows(Cause(survey, lines), sorted(lines, key=nearness)[::-1]):
            rows.setdefault(row.call_id, row)
    return [*rows.values()]


def _words(text: str) -> set[str]:
    return {*re.findall(r"[^\W\d]\w*", text.lower())}


def _is_trailer(lines: list[Line]) -> bool:
    """A line that mostly follows some other error says little of its own."""
    return 2 * sum(not line.said.rank for line in lines) < len(lines)


def _alike(stored: list[Line], printed: list[str], seen: list[Sighting]) -> list[list[Line]]:
    """The lines in the same words, or that name the same thing in other words."""
    subjects = {(each.kind, each.subject) for each in seen if each.kind not in ("error", "lint")}
    keys, text = {*map(likeness, printed)} - {""}, "\n".join(printed)
    # People also paste a part of a line, or put words of their own round it.
    part = text.lower() if shape_of(text) else None

    def fits(line: Line) -> bool:
        said = line.said
        if (said.kind, line.hit.cause) in subjects or (part and part in said.line.lower()):
            return True
        is_quoted = bool(shape_of(said.line)) and said.line in text
        return is_quoted or (likeness(said.line) in keys and names(text, named_by(line)))

    groups = grouped(filter(fits, stored), lambda line: (line.said.kind, line.hit.cause)).values()
    first = likeness(seen[0].line) if seen and printed[1:] else None

    def is_aside(lines: list[Line]) -> bool:
        """A whole output shares its banners and trailers with other errors."""
        said = lines[0].said
        is_plain = not (said.wording or sign_of(said.line))
        return likeness(said.line) != first and (is_plain or _is_trailer(lines))

    return [lines for lines in groups if not (first and is_aside(lines))]


def _in_outputs(
    graph: Graph, stored: list[Line], printed: list[str], seen: list[Sighting]
) -> list[list[Line]]:
    """Only a failure's likeliest lines are stored, but the others were got past with them."""
    asked, found = (seen[0].line if seen else "".join(printed[:1])), dict[str, Line]()
    shape = shape_number(asked)
    failures = {line.hit.event_id: line.said for line in stored if not line.said.rank}
    is_named = any(each.kind in ("missing", "flag", "path") for each in seen[:1])
    for row in graph.rows(_PRINTED, shape=shape) if shape and not is_named else ():
        call, session, at, command, output, programs = row.values()
        text = next((x for x in output.splitlines() if shape_number(x) == shape), asked)
        said = Said("error", text, "".join(programs[-1:]), one_line(command, 100))
        said.recovery = failures.get(call, said).recovery
        found[call] = Line(Hit("", text, session, call, at, None, [], ""), said)
    return [[*found.values()]] if found else []


def _but_for_a_name(stored: list[Line], printed: list[str]) -> list[list[Line]]:
    """A plain word after the last colon is a name too, as in `no such column: email`."""

    def opening(line: str) -> str:
        return shape_of(re.sub(r": +\w+$", "", line))

    keys = {opening(line) for line in printed if opening(line) != shape_of(line)} - {""}
    fitting = (x for x in stored if not named_by(x) and opening(x.said.line) in keys)
    return [*grouped(fitting, lambda line: line.hit.cause).values()]


def _rows(cause: Cause, nearest: list[Line]) -> Iterator[Recalled]:
    graph, advice = cause.survey.graph, cause.wording and not cause.remedy and cause.wording.advice
    for lines, remedy, is_unsafe in ways_past(cause, nearest) or [Way(nearest[:1], None, False)]:
        hit, said = lines[0]
        [call] = graph.rows(_PROMPT, id=hit.event_id)
        yield Recalled(
            "remedy",
            one_line(said.line or cause.subject),
            remedy and remedy + (_UNSAFE if is_unsafe else ""),
            len(cause.sessions),
            cause.lines[-1].hit.at,
            hit.node_id,
            call["prompt_id"],
            hit.event_id,
            origin_of(graph, [line.hit.node_id for line in lines]),
            command=said.input,
            advice=advice.format(subject=cause.subject, program=said.program) if advice else None,
            is_unsafe=is_unsafe,
        )
        advice = None
