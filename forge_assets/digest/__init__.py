"""The digest: a file per section, and its renderings. Internal."""

import re
from collections.abc import Collection
from datetime import timedelta

from msgspec.structs import replace

from forge_assets.detectors import DETECTORS
from forge_assets.detectors.base import Found
from forge_assets.digest import (
    agent_activity,
    aging_bugs,
    cost_anomaly,
    decisions,
    drift_trend,
    patterns,
    plans_shipped,
    probe_deltas,
    stalled_phases,
)
from forge_assets.digest.context import Context, item_text
from forge_assets.model.results import Digest, Values
from forge_assets.model.times import Window
from forge_assets.store.reader import Graph

PLAN_FORGE_SECTIONS = (
    plans_shipped.section,
    aging_bugs.section,
    stalled_phases.section,
    probe_deltas.section,
    drift_trend.section,
    cost_anomaly.section,
)
SECTIONS = (*PLAN_FORGE_SECTIONS, patterns.section, agent_activity.section, decisions.section)
_URGENCY_ORDER = ("alert", "warn", "info")


def build_digest(
    graph: Graph,
    window: Window,
    project: str,
    hidden: Collection[str],
    found: list[Found] | None = None,
) -> Digest:
    """`graph` must be as of the window's end. `hidden` holds the ids of suppressed items."""
    context = Context(
        graph, window, hidden, found or [each.find(graph, window) for each in DETECTORS]
    )
    built = {build: section for build in SECTIONS if (section := build(context))}
    of_plan_forge = [built[build] for build in PLAN_FORGE_SECTIONS]
    others_have_data = any(s.has_data for s in built.values() if s not in of_plan_forge)
    unused = others_have_data and not any(section.has_data for section in of_plan_forge)
    sections = [section for section in built.values() if not (unused and section in of_plan_forge)]
    sections.sort(key=lambda s: (_URGENCY_ORDER.index(s.severity), not s.items, not s.has_data))
    return Digest(
        date=window.end.astimezone(graph.settings.zone).date().isoformat(),
        project=project,
        period=_period(graph, window),
        window_start=window.start,
        window_end=window.end,
        sections=sections,
        suppressed=len(context.suppressed),
    )


def without_transcript_text(digest: Digest, *, with_ids: bool = False) -> Digest:
    """A copy to show where transcripts must not go: in Dagster and, by default, in Slack."""

    def public(item: Values) -> Values:
        if (title := item.get("publicTitle")) and with_ids:
            title = where_to_read(title, item["id"])
        return {"id": item["id"], "text": item_text(title, item["isNew"])} if title else item

    sections = [replace(s, items=[*map(public, s.items)]) for s in digest.sections]
    return replace(digest, sections=sections)


def where_to_read(public_title: str, finding_id: str) -> str:
    """An id starts with its detector. It can also quote a command or a path, which is left out."""
    shown = re.sub(r"[^:]*-(?=\w+$)", "…", finding_id)
    return f"{public_title}. Its text is private: forge-assets patterns shows it as {shown}."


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
