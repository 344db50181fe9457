"""The demo's decision records: one is replaced today, and another still depends on it."""

from datetime import timedelta

from forge_assets.demo.planted import HOT_FILE


def _record(title: str, context: str, decision: str, links: str = "", options: str = "") -> str:
    sections = {"Status": f"Accepted\n\n{links}", "Context": context, "Alternatives": options}
    parts = [f"## {name}\n\n{text.strip()}" for name, text in sections.items() if text]
    return "\n\n".join([f"# {title}", *parts, f"## Decision\n\n{decision}\n"])


_REDIS = "[2. Keep dock holds in Redis](0002-keep-dock-holds-in-redis.md)"

# Each record's path, with its age and its text.
RECORDS = {
    "docs/adr/0001-store-times-in-utc.md": (
        timedelta(days=95),
        _record(
            "1. Store times in UTC",
            "A trip that crossed a clock change was billed for an extra hour.",
            "Trip times are stored in UTC. Local time must never be written to the database.",
        ),
    ),
    "docs/adr/0002-keep-dock-holds-in-redis.md": (
        timedelta(days=80),
        _record(
            "2. Keep dock holds in Redis",
            "A rider can hold a dock while riding to it. Holds are short and change often.",
            f"Dock holds are kept in Redis, behind `{HOT_FILE}`.",
        ),
    ),
    "docs/adr/0003-let-holds-expire-by-themselves.md": (
        timedelta(days=60),
        _record(
            "3. Let holds expire by themselves",
            "Riders forget their holds, and docks then stand empty.",
            "Each hold is a key with a time to live. A hold must last at most 10 minutes.",
            links=f"Depends on {_REDIS}",
        ),
    ),
    "docs/adr/0004-keep-dock-holds-in-postgresql.md": (
        timedelta(hours=5),
        _record(
            "4. Keep dock holds in PostgreSQL",
            "Two riders were offered one dock, as a hold and its trip were saved apart.",
            f"Dock holds are kept in PostgreSQL. `{HOT_FILE}` must lock the dock's row first.",
            links=f"Supersedes {_REDIS}",
            options="- A distributed lock round both stores\n- Reconcile the stores every minute",
        ),
    ),
}
