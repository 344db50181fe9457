"""A digest as a Block Kit message, within Slack's limits.

Log text goes only into `plain_text`, escaped, so it cannot mention anyone or forge a link.
"""

import os

from forge_assets.digest import without_transcript_text
from forge_assets.digest.render import (
    busy_sections,
    heading,
    mark,
    quiet_note,
    shown_items,
    suppressed_note,
)
from forge_assets.model.results import Digest, Section, Values
from forge_assets.model.text import one_line, printable

HEADER_LIMIT, TEXT_LIMIT, ITEM_LIMIT = 150, 3000, 280
MESSAGE_LIMIT = 11_000
"""Slack refuses blocks of about 13,000 characters in all."""
_AS_WRITTEN = {"parse": "none", "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
"""Stops Slack from reading anything into a message's text."""


def escaped(text: str, limit: int) -> str:
    """Escape one line, then cut it without splitting an entity."""
    line = one_line(printable(text), limit + 1)
    line = line.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    if len(line) <= limit:
        return line
    head, ampersand, tail = line[: limit - 1].rpartition("&")
    return (head if ampersand and ";" not in tail else head + ampersand + tail) + "…"


def digest_message(digest: Digest) -> Values:
    if os.environ.get("FORGE_ASSETS_SLACK_TRANSCRIPT_TEXT") != "1":
        digest = without_transcript_text(digest)
    header = _plain(escaped(heading(digest), HEADER_LIMIT))
    blocks: list[Values] = [{"type": "header", "text": header}]
    busy = busy_sections(digest)
    room = MESSAGE_LIMIT - TEXT_LIMIT  # the rest is kept for the titles and the footer
    left_out = 0
    for section in busy:
        items, more = shown_items(section)
        lines = []
        for item in items:
            line = f"• {escaped(item['text'], ITEM_LIMIT)}"
            if item.get("advice"):
                line += f"\n    → {escaped(item['advice'], ITEM_LIMIT)}"
            room -= len(line)
            if room > 0:
                lines.append(line)
        more += len(items) - len(lines)
        left_out += more
        blocks.append({"type": "section", "text": _title(section)})
        if more:
            lines.append(f"and {more} more")
        blocks += [{"type": "section", "text": _plain(text)} for text in _joined(lines)]
    footer = [quiet_note(digest), suppressed_note(digest.suppressed)]
    if left_out:
        footer.append(f"{left_out} more did not fit; `forge-assets digest --format json` has them.")
    if note := escaped("  ".join(footer), TEXT_LIMIT // 2):
        blocks.append({"type": "context", "elements": [_plain(note)]})
    text = escaped(_notification(digest, busy), TEXT_LIMIT)
    return {"text": text, "blocks": blocks, **_AS_WRITTEN}


def _notification(digest: Digest, busy: list[Section]) -> str:
    """The one line that Slack shows where it cannot show blocks."""
    news = "".join(f" {s.title}: {s.summary}" for s in busy if s.id == "shipped")
    urgent = ", ".join(section.title for section in busy if section.severity != "info")
    advice = f"Look at: {urgent}." if urgent else "Nothing urgent."
    return f"{heading(digest)}.{news} {advice}"


def _joined(lines: list[str]) -> list[str]:
    """The lines in as few texts as Slack's limit allows."""
    texts: list[str] = []
    for line in lines:
        if texts and len(texts[-1]) + len(line) < TEXT_LIMIT:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return texts


def alert_message(text: str) -> Values:
    block = {"type": "section", "text": _plain(f"🔴 {escaped(text, 500)}")}
    return {"text": "A scheduled forge-assets run failed.", "blocks": [block], **_AS_WRITTEN}


def _title(section: Section) -> Values:
    text = f"{mark(section)} *{section.title}*  {escaped(section.summary, ITEM_LIMIT)}"
    return {"type": "mrkdwn", "text": text, "verbatim": True}


def _plain(text: str) -> Values:
    return {"type": "plain_text", "text": text, "emoji": False}
