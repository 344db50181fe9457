"""Points out what the readers passed over: logs that are probably ours, and unknown lines."""

import glob
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Annotated

from forge_assets.agents.bookmarks import Bookmark, Likeness
from forge_assets.agents.checkouts import Checkouts
from forge_assets.agents.records import UnknownLines
from forge_assets.agents.source import SOURCE, add_command
from forge_assets.agents.tables import Stray
from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import SCHEMA_DRIFT, Notice
from forge_assets.model.text import plural
from forge_assets.store.personal import is_among


@step(publishes=(Stray,), adds=(Notice,))
def strays(files: Annotated[list[ReadFile], SOURCE]) -> Rows:
    """A folder is judged by all its logs, as any project may share a few file names with ours."""
    by_folder: dict[tuple[str, str, bool], list[Likeness]] = defaultdict(list)
    for bookmark in (Bookmark.of(file.cursor) for file in files if file.cursor):
        for seen in bookmark.likenesses.values():
            by_folder[seen.root, bookmark.added, bookmark.is_minimal].append(seen)
    taken: dict[str, list[str]] = defaultdict(list)
    for (root, added, is_minimal), logs in sorted(by_folder.items()):
        total = Likeness(root, sum(log.known for log in logs), sum(log.used for log in logs))
        if total.is_like and not Checkouts(taken[added]).root_of(root):
            taken[added].append(root)
            minimal = ["--minimal"] if is_minimal else []
            command = add_command(added, "--checkout", glob.escape(root), *minimal)
            yield Stray(root, added, len(logs), command)
            yield Notice(
                root,
                f"This folder is left out, but {plural(len(logs), 'log')} from it used this "
                f"project's files. To take it in, run `{command}`.",
                "left-out",
            )


@step(adds=(Notice,))
def unknown_line_types(
    unknown: list[UnknownLines], files: Annotated[Iterable[ReadFile], SOURCE]
) -> Rows:
    """A notice for each type of line that the readers do not know."""
    present = {file.name for file in files} if unknown else set()
    counts = Counter[tuple[str, str]]()
    for lines in (lines for lines in unknown if is_among(lines.source, present)):
        counts[lines.agent, lines.line_type] += lines.lines
    for (agent, line_type), count in sorted(counts.items()):
        yield Notice(
            SCHEMA_DRIFT,
            f"{plural(count, 'line')} of the unknown {agent} type {line_type}",
            "schema-drift",
        )
