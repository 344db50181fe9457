"""Ways past a failure that skip a check or destroy something. None is ever suggested as a rule."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from forge_assets.detectors.changes import Change

_A_TEST = r"(?:^|/)test_\w+\.\w+$|(?:[_.-](?:test|spec)|Tests?|Spec)\.\w+$"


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
        r"(?i) (?:-+D?|\w*_)?(?:skip|bypass|deselect|ignore-(?:errors|scripts|engines))",
        ("mvn -DskipTests", "git commit SKIP=ruff", "pytest --deselect"),
    ),
    WayRound(
        r"--(?:force|admin|insecure|unsafe|break-system|allow-dirty)|^git \w+ -f\b|^curl -k\b"
        r"|NO_VERIFY|sslVerify=false|REJECT_UNAUTHORIZED=0",
        ("git push --force", "git add -f", "gh pr merge --admin", "curl -k"),
    ),
    WayRound(
        r" (?:rm|rmdir|del|sudo|p?kill(?:all)?|chmod -?\w* ?777|truncate|dropdb)\b|--hard|--yes"
        r"| git (?:rm|clean|reset|restore|stash|checkout --)|branch -D|\b(?:prune|drop|delete)\b",
        ("make rm -rf build", "git pull git reset --hard", "npm start pkill node"),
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
            return f"`{change.shown if change.what.endswith('=') else change.what}`"
    return None


def _ways(program: str, change: Change) -> list[WayRound]:
    if change.kind not in ("with", "after", "instead"):
        return []
    done = f"{program} {change.shown or change.what}"
    return [way for way in WAYS_ROUND if re.search(way.pattern, done)]


def _deletes_test(change: Change, output: str) -> bool:
    """Whether it removed a file of tests that the failure had named."""
    is_removal = change.kind == "after" and change.what in ("rm", "git rm")
    paths = change.shown.split() if is_removal else [change.what] * (change.kind == "deleted")
    return any(re.search(_A_TEST, path) and path.rpartition("/")[2] in output for path in paths)
