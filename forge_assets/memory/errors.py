"""When an error was met before, and what got sessions past it."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from forge_assets.agents.commands.symptoms import command_symptoms, lines_of
from forge_assets.detectors.causes import Cause, Line, grouped, stored_lines
from forge_assets.detectors.survey import LONG_AGO, Survey
from forge_assets.detectors.troubles import COMMAND_FAILURE, LINT
from forge_assets.memory.printed import likeness, names, printed_lines
from forge_assets.memory.rows import Recalled, origin_of
from forge_assets.memory.ways import Way, ways_past
from forge_assets.model.text import one_line
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph
from forge_assets.text.templates import shape_number, shape_of, template_of

_PRINTED = """
SELECT call_id, output FROM commands WHERE outcome = 'failed' AND list_has_any(shapes, $shapes)
"""
_PROMPT = "SELECT prompt_id FROM tool_calls WHERE id = $id"


def all_time(graph: Graph) -> Survey:
    return Survey(graph, Window(LONG_AGO, graph.as_of))


def named_by(line: Line) -> str:
    """What is at fault, if a line in the same words about something else is another error."""
    name = line.hit.cause.rpartition("/")[2].lstrip("-")
    is_named = line.said.wording is not None or line.said.kind == "test"
    is_part = line.hit.cause != template_of(line.said.line) and names(line.said.line, name)
    return name if is_named and is_part else ""


def met_before(graph: Graph, text: str, limit: int) -> list[Recalled]:
    survey, printed = all_time(graph), printed_lines("\n".join(lines_of(text)))
    stored = [*stored_lines(survey, COMMAND_FAILURE), *stored_lines(survey, LINT)]
    stored.sort(key=lambda line: line.hit.at)
    groups = _alike(stored, printed) or _beside(graph, stored, printed)
    asked = _words(text)

    def nearness(line: Line) -> float:
        own = _words(line.said.line)
        return round(len(own & asked) / (len(own) or 1), 1)

    def rank(lines: list[Line]) -> tuple[object, ...]:
        """A line that led its failures says more than one that trailed them."""
        ranks = [line.said.rank for line in lines]
        is_warning = lines[0].said.kind == "warning"
        return is_warning, 2 * ranks.count(0) < len(ranks), -max(map(nearness, lines))

    rows: dict[str | None, Recalled] = {}
    for lines in sorted(groups, key=rank)[: limit + 1]:
        for row in _rows(Cause(survey, lines), sorted(reversed(lines), key=lambda x: -nearness(x))):
            rows.setdefault(row.call_id, row)
    return [*rows.values()]


def _words(text: str) -> set[str]:
    return {*re.findall(r"[^\W\d]\w*", text.lower())}


def _alike(stored: list[Line], printed: list[str]) -> list[list[Line]]:
    """The lines in the same words, or that name the same thing in other words."""
    seen = command_symptoms("", printed, "other", "failed")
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

    return grouped(filter(fits, stored), lambda line: (line.said.kind, line.hit.cause))


def _beside(graph: Graph, stored: list[Line], printed: list[str]) -> list[list[Line]]:
    """Only a failure's likeliest lines are stored, but the others were got past with them."""
    seen = command_symptoms("", printed, "other", "failed")
    named = [each.subject for each in seen if each.kind in ("missing", "flag", "path")]
    shapes, groups = {*map(shape_number, printed)} - {0}, dict[str, dict[str, Line]]()
    failures = {line.hit.event_id: line for line in sorted(stored, key=lambda x: -x.said.rank)}
    for row in graph.rows(_PRINTED, shapes=[*shapes]) if shapes and not named else ():
        for text in row["output"].splitlines() if row["call_id"] in failures else ():
            if shape_number(text) in shapes:
                hit, said = failures[row["call_id"]]
                line = Line(hit, replace(said, line=text, wording=None))
                groups.setdefault(shape_of(text), {})[hit.event_id] = line
    return [sorted(lines.values(), key=lambda line: line.hit.at) for lines in groups.values()]


def _rows(cause: Cause, nearest: list[Line]) -> Iterator[Recalled]:
    graph, advice = cause.survey.graph, cause.wording and not cause.remedy and cause.wording.advice
    for lines, remedy, is_unsafe in ways_past(cause, nearest) or [Way(nearest[:1], None, False)]:
        hit, said = lines[0]
        [call] = graph.rows(_PROMPT, id=hit.event_id)
        yield Recalled(
            "remedy",
            one_line(said.line or cause.subject),
            remedy,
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
