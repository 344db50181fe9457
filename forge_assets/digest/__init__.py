"""The digest: a file per section, and its renderings. Internal."""

from collections.abc import Collection
from datetime import timedelta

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
from forge_assets.model.results import Digest
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

__all__ = ["build_digest", "where_to_read", "without_transcript_text"]

PLAN_FORGE_SECTIONS = (
    plans_shipped.section,
    aging_bugs.section,
    stalled_phases.section,
    probe_deltas.section,
    drift_trend.section,
    cost_anomaly.section,
)
OTHER_SECTIONS = (
    patterns.section,
    rules.section,
    agent_activity.section,
    open_work.section,
    decisions.section,
)
SECTIONS = (shipped.section, people.section, spend.section, *PLAN_FORGE_SECTIONS, *OTHER_SECTIONS)
_OPENING = (shipped.ID, plans_shipped.ID, people.ID, spend.ID, agent_activity.ID)
"""What happened. The rest follow, most urgent first."""
_URGENCY_ORDER = ("alert", "warn", "info")


def build_digest(graph: Graph, window: Window, project: str, hidden: Collection[str]) -> Digest:
    """`graph` must be as of the window's end. `hidden` holds the ids of suppressed items."""
    context = Context(graph, window, hidden)
    built = {build: section for build in SECTIONS if (section := build(context))}
    of_plan_forge = [built[build] for build in PLAN_FORGE_SECTIONS]
    others_have_data = any(built[build].has_data for build in OTHER_SECTIONS if build in built)
    unused = others_have_data and not any(section.has_data for section in of_plan_forge)
    sections = [section for section in built.values() if not (unused and section in of_plan_forge)]
    sections.sort(key=lambda s: (_URGENCY_ORDER.index(s.severity), not s.items, not s.has_data))
    sections.sort(key=lambda s: _OPENING.index(s.id) if s.id in _OPENING else len(_OPENING))
    return Digest(
        date=window.end.astimezone(graph.settings.zone).date().isoformat(),
        project=project,
        period=_period(graph, window),
        window_start=window.start,
        window_end=window.end,
        sections=sections,
        suppressed=len(context.suppressed),
    )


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
