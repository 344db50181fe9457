"""The digest: a file per section, and its renderings. Internal."""

from collections.abc import Collection
from datetime import timedelta
from types import ModuleType

from msgspec.structs import asdict

from forge_assets.digest import (
    agent_activity,
    aging_bugs,
    cost_anomaly,
    decisions,
    drift_trend,
    open_work,
    patterns,
    people,
    plans_shipped,
    probe_deltas,
    rules,
    shipped,
    spend,
    stalled_phases,
)
from forge_assets.digest.context import Context
from forge_assets.digest.privacy import where_to_read, without_transcript_text
from forge_assets.model.results import Digest, Section
from forge_assets.model.times import Window
from forge_assets.queries.evidence import notes
from forge_assets.store.reader import Graph

__all__ = ["build_digest", "where_to_read", "without_transcript_text"]

_PLAN_FORGE = (plans_shipped, aging_bugs, stalled_phases, probe_deltas, drift_trend, cost_anomaly)
_OTHERS = (patterns, rules, agent_activity, open_work, decisions)
SECTIONS = (shipped, people, spend, *_PLAN_FORGE, *_OTHERS)
"""Each has an `ID`, a `TITLE` and a `report`, which gives None to leave the section out."""
_OPENING = (shipped.ID, plans_shipped.ID, people.ID, spend.ID, agent_activity.ID)
"""What happened. The rest follow, most urgent first."""
_URGENCY_ORDER = ("alert", "warn", "info")


def build_digest(graph: Graph, window: Window, project: str, hidden: Collection[str]) -> Digest:
    """`graph` must be as of the window's end. `hidden` holds the ids of suppressed items."""
    context = Context(graph, window, hidden)
    built = {module: section for module in SECTIONS if (section := _section(module, context))}
    with_data = {module for module, section in built.items() if section.has_data}
    lacks_plan_forge = with_data.isdisjoint(_PLAN_FORGE) and not with_data.isdisjoint(_OTHERS)
    sections = [built[m] for m in built if not (lacks_plan_forge and m in _PLAN_FORGE)]
    sections.sort(key=lambda s: (_URGENCY_ORDER.index(s.severity), not s.items, not s.has_data))
    sections.sort(key=lambda s: _OPENING.index(s.id) if s.id in _OPENING else len(_OPENING))
    return Digest(
        date=graph.settings.day(window.end).isoformat(),
        project=project,
        period=_period(graph, window),
        window_start=window.start,
        window_end=window.end,
        sections=sections,
        suppressed=len(context.suppressed),
    )


def _section(module: ModuleType, context: Context) -> Section | None:
    if (report := module.report(context)) is None:
        return None
    values = asdict(report)
    if (if_empty := values.pop("if_empty")) and not report.items:
        hid_some = any(key.startswith(f"{module.ID}:") for key in context.suppressed)
        values["summary"] = "Nothing that is not suppressed." if hid_some else if_empty
    values["summary"] = notes(values["summary"], values.pop("caveat"))
    return Section(id=module.ID, title=module.TITLE, **values)


def _period(graph: Graph, window: Window) -> str:
    zone = graph.settings.zone
    start, end = window.start.astimezone(zone), window.end.astimezone(zone)
    days = Window.of_days(start.date(), end.date(), zone)
    if window == days:
        first, last = (f"{moment:%a %Y-%m-%d}" for moment in (start, end))
        return first if first == last else f"{first} to {last}"
    if window.start == days.start and window.end - window.start < timedelta(days=1):
        return f"{end:%a %Y-%m-%d, until %H:%M %Z}"
    return f"{window} to {end:%a %Y-%m-%d %H:%M %Z}"
