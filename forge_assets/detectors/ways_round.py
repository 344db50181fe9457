"""Ways past a failure that skip a check or destroy something. None is ever suggested as a rule."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from forge_assets.detectors.changes import Change

TEST_FILE = r"(?:^|/)test_\w+\.\w+$|(?:[_.-](?:test|spec)|Tests?|Spec)\.\w+$"


class WayRound(NamedTuple):
    """Its pattern is searched for in the program that failed, followed by what was added or run."""

    pattern: str
    examples: tuple[str, ...]
    skips_check: bool = True


WAYS_ROUND = (
    WayRound(
        r"--no-(?:verify|gpg-sign|\w*-?(?:check|hooks?|tests?|lint|audit))\b|^git commit -n\b"
        r"|gpgsign=false|hooksPath=|HUSKY=0|LEFTHOOK=0",
        ("git commit --no-verify", "git commit -n", "git commit HUSKY=0"),
    ),
    WayRound(
        r"(?i) (?:-+D?|\w*_)?(?:skip|(?:executionpolicy )?bypass|deselect"
        r"|ignore-(?:errors|scripts|engines))",
        ("mvn -DskipTests", "git commit SKIP=ruff", "pytest --deselect"),
    ),
    WayRound(
        r"(?i)(?:disable|no)[\w-]*(?:check|verif|audit|sum|secur|guard|valid|protect)"
        r"|(?:check|verif|audit|sum|secur|valid|strict|sign|hook|ssl|tls)\w*=(?:off|false|0|no)\b"
        r"|safety|assured|(?:allow|ignore)[_-]?(?:unsafe|insecure|platform|cert|ssl|vuln|warn)",
        (
            "rake DISABLE_ENV_CHECK=1",
            "go SUMDB=off",
            "dotnet -p:Audit=false",
            "rake SAFETY_ASSURED=1",
        ),
    ),
    WayRound(
        r"--(?:force|admin|insecure|unsafe|break-system|allow-dirty)|^git \w+ -f\b|^curl -k\b"
        r"|NO_VERIFY|sslVerify=false|REJECT_UNAUTHORIZED=0",
        ("git push --force", "git add -f", "gh pr merge --admin", "curl -k"),
    ),
    WayRound(
        r" (?:rm|rmdir|del|sudo|(?:p|task)?kill(?:all)?|chmod -?\w* ?777|truncate|dropdb)\b"
        r"| git (?:rm|clean|restore|stash|checkout --)|branch -D|--hard|--yes|migrate:fresh"
        r"|\b(?:prune|drop|delete|reset|wipe|purge|destroy|erase|nuke|flush\w*|uninstall)\b"
        r"|--volumes| down\b.* -\w*v\b| fuser -\w*k",
        ("make rm -rf build", "git pull git reset --hard", "make up docker compose down -v"),
        skips_check=False,
    ),
)


def is_unsafe(program: str, change: Change) -> bool:
    return change.kind == "deleted" or bool(_ways(program, change))


def skipped_check(program: str, output: str, changes: Iterable[Change]) -> str | None:
    """What was done in place of mending a failure, in a few words."""
    for change in changes:
        if _deletes_test(change, output):
            return "deleting a test"
        if change.kind == "with" and any(way.skips_check for way in _ways(program, change)):
            return f"`{change.shown if '=' in change.shown.partition(' ')[0] else change.what}`"
    return None


def _ways(program: str, change: Change) -> list[WayRound]:
    if change.kind not in ("with", "after", "instead"):
        return []
    done = f"{program} {change.shown or change.what}"
    # A match within the program's own name, as in `npm run delete`, is not about the change.
    ends = ((way, [found.end() for found in re.finditer(way.pattern, done)]) for way in WAYS_ROUND)
    return [way for way, found in ends if max(found, default=0) > len(program)]


def _deletes_test(change: Change, output: str) -> bool:
    """Whether it removed a file of tests that the failure had named."""
    paths = [change.what] if change.kind == "deleted" else []
    if change.kind == "after" and change.what in ("rm", "git rm"):
        paths = change.shown.split()
    return any(re.search(TEST_FILE, path) and path.rpartition("/")[2] in output for path in paths)
