"""Turns a page's values into HTML. Log text is escaped, and times are in the project's zone."""

from datetime import datetime

import jinja2
from markupsafe import Markup, escape

from forge_assets.model.bundled import bundled
from forge_assets.model.edges import RULE_WORDS
from forge_assets.model.messages import Advice, kind_of, worded
from forge_assets.model.paths import is_absolute
from forge_assets.model.results import WHY_PARTS
from forge_assets.model.text import one_line, plural, printable, topic
from forge_assets.model.times import now
from forge_assets.text.shell import without_cd
from forge_assets.web import words
from forge_assets.web.counts import linked
from forge_assets.web.prose import prose, unmarked
from forge_assets.web.site import Site

_ADVICE: Advice = {
    "empty-window": "Try a longer range.",
    "no-records": "See the Health page.",
    "wrong-folder": "If it is the wrong folder, pass --project to `forge-assets dashboard`.",
}


def templates(site: Site, token: str) -> jinja2.Environment:
    def day(moment: datetime | None) -> str:
        return f"{words.short_day(site.day(moment))} {site.day(moment).year}" if moment else ""

    def when(moment: datetime | None) -> str:
        return f"{day(moment)}, {moment.astimezone(site.zone):%H:%M}" if moment else ""

    loader = jinja2.FileSystemLoader(bundled("resources") / "templates")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=lambda value: "" if value is None else value,
    )
    environment.filters |= {
        "line": one_line,
        "printable": printable,
        "code": words.with_code,
        "linked": linked,
        "prose": prose,
        "unmarked": unmarked,
        # A browser reads CRLF as LF, and a patch without its CRs would not apply.
        "exact": lambda text: escape(text).replace("\r", Markup("&#13;")),
        "bare": without_cd,
        "topic": topic,
        "reworded": lambda text: worded(text or "", _ADVICE),
        "message_kind": kind_of,
        "usd": words.money,
        "plural": plural,
        "duration": words.duration,
        "kind": words.kind,
        "agent": lambda name: words.AGENTS.get(name, name),
        "status": lambda status: words.STATUSES.get(status, status),
        "how": lambda rule: RULE_WORDS.get(rule, ""),
        "day": day,
        "when": when,
    }
    environment.tests["outside"] = is_absolute
    environment.globals |= {
        "project": site.root.name,
        "token": token,
        "url": words.url,
        "why_parts": WHY_PARTS,
        "today": lambda: site.day(now()),
        "zone": lambda: str(site.zone),
    }
    return environment
