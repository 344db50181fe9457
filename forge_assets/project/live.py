"""The facade as the servers use it: always open, and refreshed in the background. Internal."""

import threading
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

import msgspec

from forge_assets.code.tables import File
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import Briefing, Values
from forge_assets.model.table import type_of
from forge_assets.model.text import one_line, printable
from forge_assets.project import Project
from forge_assets.queries import explore
from forge_assets.queries.why import NOT_OPEN
from forge_assets.store.suppressions import suppressions_in_force

REFRESH_SECONDS = 30
RELEVANT = 0.25


class LiveProject(Project):
    def __init__(self, folder: Path | None = None) -> None:
        super().__init__(folder, refresh=False, on_warning=self._note)
        self._service.build_if_missing = True
        self._local = threading.local()
        self._background: list[str] = []
        self._caught_up, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow, daemon=True)
        self._thread.start()

    def _follow(self) -> None:
        while not self._closed.is_set():
            self._local.warnings = []
            try:
                self._service.refresh_if_stale()
            except (ForgeAssetsError, OSError) as error:
                self._note(f"The graph could not be refreshed. {error}")
            finally:
                self._background = self._local.warnings
                self._caught_up.set()
            self._closed.wait(REFRESH_SECONDS)

    def close(self) -> None:
        """A refresh that is cut off harms nothing, but exiting inside DuckDB is untidy."""
        self._closed.set()
        self._thread.join(5)

    def begin_request(self) -> list[str]:
        """Wait for the first refresh, and return the list that gathers this request's warnings."""
        self._caught_up.wait()
        warnings = self._local.warnings = list(self._background)
        return warnings

    def _note(self, warning: str) -> None:
        warnings = getattr(self._local, "warnings", [])
        if warning not in warnings:
            warnings.append(warning)

    def today(self) -> datetime:
        return self._time(None).astimezone(self._workspace.settings.zone)

    def suppressions(self) -> dict[str, datetime]:
        return suppressions_in_force(self._workspace, self._time(None), self._note)

    def node(self, name: str) -> tuple[explore.NodeView, list[explore.Neighbour]]:
        return self._service.read(lambda graph: explore.node_view(graph, printable(name)))

    def find(self, text: str) -> list[explore.Found]:
        return self._service.read(lambda graph: explore.find_nodes(graph, printable(text)))

    def trends(self) -> explore.Trends:
        hot_files = self.query("hot-files", limit=10).rows
        return self._service.read(lambda graph: explore.trends(graph, hot_files))

    def briefing(self, task: str, files: Iterable[str], max_characters: int) -> Briefing:
        """What to know before a task, most pressing first, cut to a size."""
        stories = []
        for path in list(files)[:50]:
            try:
                stories.append(self.why(path, limit=20))
            except UsageError as error:
                self._note(f"{error} If the task creates it, that is expected.")
        asked = [*self.knowledge.check(task).rows, *self.knowledge.ask(task).rows]
        in_force = [row for row in asked if row["inForce"]]
        rules = [row for row in in_force if row.get("reason")]
        rules += [rule for story in stories for rule in story.decisions]
        rules += [row for row in in_force if row.get("reason") or row["score"] >= RELEVANT]
        decisions = [rule for rule in rules if type_of(rule["id"]) == "Decision"]
        constraints = [rule for rule in rules if type_of(rule["id"]) != "Decision"]
        bugs = [bug for s in stories for bug in s.bugs if bug["status"] not in NOT_OPEN]
        ours = {File.id_of(story.path) for story in stories}
        ours |= {failed["id"] for story in stories for failed in story.failed_slices}
        findings = [
            f for f in self.patterns().patterns if ours & set(f.nodes) or "recurrence" in f.detector
        ]
        lists = {
            "decisions": [_brief(r, "source", "verdict", "reason", "body") for r in decisions],
            "constraints": [_brief(r, "source", "verdict", "reason") for r in constraints],
            "open_bugs": [_brief(bug, "status") for bug in bugs],
            "recurring_failures": [_brief(f.to_dict(), "suggestedAction") for f in findings],
        }
        return _within(max_characters, lists)


def _brief(row: Values, *keys: str) -> Values:
    return {"id": row["id"]} | {
        key: one_line(row[key], 300) for key in ("title", *keys) if row.get(key)
    }


def _within(budget: int, lists: dict[str, list[Values]]) -> Briefing:
    """Take from each list in turn, so that none crowds out the others."""
    kept: dict[str, list[Values]] = {name: [] for name in lists}
    turns = [(rank, name, item) for name, items in lists.items() for rank, item in enumerate(items)]
    seen, left_out, room = set(), 0, budget - 200
    for _, name, item in sorted(turns, key=lambda turn: turn[0]):
        if item["title"] not in seen:
            seen.add(item["title"])
            size = len(msgspec.json.encode(item)) + 1
            if size <= room:
                kept[name].append(item)
                room -= size
            else:
                left_out += 1
    return Briefing(**kept, left_out=left_out, truncated=bool(left_out))
