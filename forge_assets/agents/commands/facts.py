"""What a call did and how it went. Readers derive this, and steps do for rows that lack it."""

from collections.abc import Iterable

from forge_assets.agents.commands.checks import programs_of
from forge_assets.agents.commands.signs import compiled
from forge_assets.agents.commands.symptoms import (
    Sighting,
    command_symptoms,
    lines_of,
    tool_symptoms,
)
from forge_assets.agents.commands.verdicts import judge
from forge_assets.agents.formats import FORMATS
from forge_assets.agents.records import (
    OUTSIDE,
    CallFacts,
    CallRecord,
    CommandRun,
    RunFacts,
    SessionRecord,
    SymptomSeen,
)
from forge_assets.agents.tables import Outcome
from forge_assets.engine.versions import code_version
from forge_assets.model.paths import is_absolute
from forge_assets.model.table import Row
from forge_assets.text.shell import pipelines
from forge_assets.text.templates import shape_number

VERSION = code_version(__name__)
_CANCELLED = "|".join(form.cancelled for form in FORMATS if form.cancelled)
_BLOCKED = "|".join(form.blocked for form in FORMATS if form.blocked)
_WORST_FIRST: tuple[Outcome, ...] = ("failed", "unknown", "passed")


def with_facts(rows: Iterable[Row]) -> list[Row]:
    rows = [*rows]
    checkouts = {row.session_id: row.checkout for row in rows if isinstance(row, SessionRecord)}
    for row in rows:
        if isinstance(row, CallRecord) and (row.commands or row.is_error):
            row.facts = derive(row, checkouts.get(row.session_id))
    return rows


def derive(call: CallRecord, checkout: str | None) -> CallFacts:
    """For a call that ran a command or failed. Where no output was kept, the error stands in."""
    stand_in = [CommandRun(call.input, call.error, True)] if call.is_shell else []
    runs, error = call.commands or stand_in, call.error or ""
    blocked = compiled(_BLOCKED).match(error)
    if call.refusal is None and (blocked or call.unrun == "blocked"):
        return _never_ran(call, runs, error[blocked.end() if blocked else 0 :])
    if call.refusal is not None or call.unrun or compiled(_CANCELLED).match(error):
        return _never_ran(call, runs, None)
    judged, seen = [], list[tuple[Sighting, list[str]]]()
    for run in runs:
        lines = lines_of(run.output or "")
        judged.append(facts := _judged(run, call, lines))
        sightings = command_symptoms(run.command, lines, facts.kind, facts.outcome)
        seen += [(sighting, facts.programs) for sighting in sightings]
    if not runs:
        # A result that the agent saved outside the project may well be too large.
        paths = [use.path.removeprefix(f"{checkout}/") for use in call.files]
        is_ours = not all(map(is_absolute, paths))
        sightings = tool_symptoms(error, _file_of(call, paths))
        seen = [(each, [call.tool]) for each in sightings if is_ours or each.kind != "too-large"]
    outcomes: set[Outcome] = {facts.outcome for facts in judged} if call.commands else {"failed"}
    first: dict[tuple[str, str], SymptomSeen] = {}
    for sighting, programs in seen:
        # The excerpt keeps a repeated message where it last stood, by its rule's last line.
        if sighting[:2] not in first or (sighting.kind == "lint" and sighting.line[0] not in "*="):
            first[sighting[:2]] = SymptomSeen(*sighting[:3], programs, sighting.wording)
    worst = next(outcome for outcome in _WORST_FIRST if outcome in outcomes)
    return CallFacts(VERSION, worst, judged, [*first.values()])


def _never_ran(call: CallRecord, runs: list[CommandRun], why_blocked: str | None) -> CallFacts:
    """It has not failed. A block seldom says why, so what it blocks is the cause."""
    judged = [
        RunFacts(judge(run.command, "", False)[0], "unknown", programs_of(run.command), False)
        for run in runs
    ]
    programs = list(dict.fromkeys(name for run in judged for name in run.programs)) or [call.tool]
    reason = (why_blocked or "").strip().partition("\n")[0][:300]
    blocks = [SymptomSeen("blocked", name, reason, programs) for name in programs]
    return CallFacts(VERSION, "unknown", judged, [] if why_blocked is None else blocks)


def _judged(run: CommandRun, call: CallRecord, lines: list[str]) -> RunFacts:
    kind, outcome = judge(run.command, run.output or "", bool(run.failed))
    # Without an exit code, it may not have ended, or never have run.
    if run.failed is None and (outcome == "passed" or call.is_error):
        outcome = "unknown"
    has_run = run.output is not None and not (call.is_error and outcome == "unknown")
    shapes = [*dict.fromkeys(filter(None, map(shape_number, lines)))]
    is_piped = any(part.filters for part in pipelines(run.command))
    return RunFacts(kind, outcome, programs_of(run.command), has_run, shapes, is_piped)


def _file_of(call: CallRecord, paths: list[str]) -> str | None:
    """Its first file, by a name that is the same in every clone and through a share."""
    if not paths:
        return call.input if call.input.startswith(OUTSIDE) else None
    return "/".join(paths[0].split("/")[-2:])
