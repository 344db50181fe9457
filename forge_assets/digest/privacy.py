"""The digest without what transcripts said. An item is left out unless it is declared public."""

import re

from msgspec.structs import replace

from forge_assets.digest.findings import item_text
from forge_assets.model.results import Digest, Section, Values

_PUBLIC_SECTIONS = (
    *("shipped", "plans-shipped", "aging-bugs", "stalled-phases", "probe-deltas", "drift-trend"),
    *("cost-anomaly", "patterns", "decisions", "rules"),
)
"""Their items come from git and Plan Forge, but for a finding that has a `publicTitle`."""
_SHOWN = ("id", "text", "advice", "isUnchanged", "number")


def without_transcript_text(digest: Digest, *, with_ids: bool = False) -> Digest:
    """A copy to show where transcripts must not go: in Dagster and, by default, in Slack.

    A summary must hold only counts and amounts, as it is kept.
    """
    return replace(digest, sections=[_section(each, with_ids) for each in digest.sections])


def _section(section: Section, with_ids: bool) -> Section:
    """A list that is cut short says so, or it would belie the count in its summary."""
    items = [shown for item in section.items if (shown := _public(section, item, with_ids))]
    left_out = len(section.items) - len(items) if items or section.id == "people" else 0
    note = f" {left_out} not shown, as only transcripts tell of them." if left_out else ""
    return replace(section, items=items, summary=section.summary + note)


def _public(section: Section, item: Values, with_ids: bool) -> Values | None:
    if title := item.get("publicTitle"):
        text = item_text(where_to_read(title, item["id"]) if with_ids else title, item)
        item = item | {"text": text, "advice": None}
    elif item.get("publicText"):
        item = item | {"text": item["publicText"], "advice": None}
    elif section.id not in _PUBLIC_SECTIONS:
        return None
    return {key: item[key] for key in _SHOWN if key in item}


def where_to_read(public_title: str, finding_id: str) -> str:
    """An id starts with its detector. It can also quote a command or a path, which is left out."""
    shown = re.sub(r"[^:]*-(?=\w+$)", "…", finding_id)
    return f"{public_title}. Its text is private: forge-assets patterns shows it as {shown}."
