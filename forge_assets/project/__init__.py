"""The facade that every face calls. With its results and errors, it is the public Python API."""

import warnings
from collections.abc import Callable, Iterable
from datetime import date as Date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from forge_assets.catalog import CATALOG
from forge_assets.engine.service import GraphService
from forge_assets.model import results
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.project.base import Duration, Part, Time, positive
from forge_assets.store.workspace import Workspace

if TYPE_CHECKING:
    from forge_assets.project.knowledge import Knowledge
    from forge_assets.project.transcripts import Transcripts

# Each method imports what it needs, so that a quick command loads little.


class Project(Part):
    """A project's graph. Each read first refreshes it if a source has changed.

    `folder` defaults to `FORGE_ASSETS_PROJECT`, else the repository round the working folder.
    With `refresh=False`, reads answer from the last snapshot. Warnings, such as that an answer is
    stale, go to `on_warning`.
    """

    def __init__(
        self,
        folder: Path | str | None = None,
        *,
        refresh: bool = True,
        on_warning: Callable[[str], None] = warnings.warn,
    ) -> None:
        super().__init__(GraphService(CATALOG, Workspace.find(folder), refresh, on_warning))

    @property
    def root(self) -> Path:
        """The project's folder."""
        return self._workspace.root

    @property
    def transcripts(self) -> "Transcripts":
        """Agent transcripts: opting in, totals, search and export."""
        from forge_assets.project.transcripts import Transcripts

        return Transcripts(self._service)

    @property
    def knowledge(self) -> "Knowledge":
        """Decisions, constraints and lessons: search, checks and recording."""
        from forge_assets.project.knowledge import Knowledge

        return Knowledge(self._service)

    def refresh(self) -> None:
        """Bring the snapshot up to date, without Dagster. It raises if it cannot."""
        self._service.refresh()

    def stats(self, *, as_of: Time = None) -> results.Stats:
        """Count the nodes and edges of each type."""
        from forge_assets.queries.stats import graph_stats

        return self._read(as_of, graph_stats)

    def query(
        self,
        name: str,
        *,
        since: Duration | None = None,
        domain: str | None = None,
        slice: str | int | None = None,
        phase: str | None = None,
        bug: str | None = None,
        limit: int = 1000,
        as_of: Time = None,
    ) -> results.QueryRows:
        """Run a canned query, such as `hot-files`."""
        from forge_assets.queries.canned import find_query, run_query

        query, arguments = find_query(name, domain=domain, slice=slice, phase=phase, bug=bug)
        end = self._time(as_of)
        window = None if since is None else self._window(since, end)
        return self._read(end, run_query, query, window, arguments, positive(limit))

    def traverse(self, request: str | dict[str, Any], *, as_of: Time = None) -> results.Rows:
        """Walk a path of edges. The request has `start`, `follow`, `filter`, `return`, `limit`."""
        from forge_assets.queries.traverse import parse_traversal, traverse

        return self._read(self._time(as_of), traverse, parse_traversal(request))

    def export(self, path: Path | str, *, to: str, as_of: Time = None) -> results.Export:
        """Write the graph as a `graphml` or `json` file, or as a folder of `parquet` tables."""
        from forge_assets.queries.export import export_graph

        return self._read(as_of, export_graph, to, Path(path))

    def sql(self, select: str, *, limit: int = 1000) -> results.Rows:
        """Run one read-only SELECT."""
        from forge_assets.queries.sql import run_sql

        return self._read(None, run_sql, select, positive(limit))

    def patterns(
        self, *, since: Duration = "30d", limit: int | None = None, as_of: Time = None
    ) -> results.Patterns:
        """The findings of a window, the most harmful first."""
        from forge_assets.detectors import report_patterns

        window = self._window(since, as_of)
        shown = None if limit is None else positive(limit)
        hidden = self._service.hidden(window.end)
        return self._read(window.end, report_patterns, window, hidden, shown)

    def patch(self, *ids: str, since: Duration = "30d", as_of: Time = None) -> results.Patch:
        """A diff with what these findings suggest, or else all that are still going on."""
        from forge_assets.memory.patch import suggested_patch

        window = self._window(since, as_of)
        hidden = self._service.hidden(window.end)
        return self._read(window.end, suggested_patch, window, hidden, self.root, ids)

    def rules(self, *, since: Duration | None = None, as_of: Time = None) -> results.Rules:
        """Each rule of the instruction files, with its size and a verdict on its effect."""
        from forge_assets.memory.verdicts import judge_rules

        window = self._window(since, as_of)
        return self._read(window.end, judge_rules, window)

    def suppress(self, item_id: str, *, days: float = 7) -> results.Suppression:
        """Hide a finding or a digest item for some days."""
        from forge_assets.digest.suppression import suppress

        return suppress(self._service, item_id, days)

    def unsuppress(self, item_id: str) -> results.Suppression:
        """Show a suppressed item again."""
        from forge_assets.digest.suppression import unsuppress

        return unsuppress(self._service, item_id)

    def digest(
        self,
        *,
        since: Duration | None = None,
        date: Date | str | None = None,
        rebuild: bool = False,
        save: bool = True,
        as_of: Time = None,
    ) -> results.Digest:
        """The digest of the window that ends now (24 hours by default), or of one calendar day.

        A day's digest is saved. A window's saves yesterday's if that is out of date, or `rebuild`.
        With `save=False` no file is written.
        """
        from forge_assets.digest.digests import asked_digest

        if since is not None and date is not None:
            raise UsageError("Give a window or a date, not both.")
        window = self._window("24h" if since is None else since, as_of)
        return asked_digest(self._service, window, date, save, rebuild)

    def spend(
        self, *, by: str = "day", since: Duration = "30d", as_of: Time = None
    ) -> results.Spend:
        """What agents cost by day, week, model, agent, person, branch, pr or session."""
        from forge_assets.queries.spend import report_spend

        window = self._window(since, as_of)
        return self._read(window.end, report_spend, by, window)

    def post(self, digest: results.Digest, *, again: bool = False) -> str:
        """Post a digest to the Slack channel that the environment names, and say what happened.

        The same digest is updated, or left alone, and never posted twice unless `again`.
        """
        from forge_assets.notify.posts import post_digest
        from forge_assets.notify.slack import WHAT_TO_SET, Slack

        slack = Slack.from_environment()
        if slack is None:
            raise ForgeAssetsError(f"The digest was not posted. {WHAT_TO_SET}")
        return post_digest(self._workspace, slack, digest, again)

    def why(
        self,
        path: str,
        *,
        line: int | None = None,
        end_line: int | None = None,
        limit: int = 5,
        as_of: Time = None,
    ) -> results.Why:
        """The story of a file or a commit, or of lines, which may also be given as `PATH:A-B`."""
        from forge_assets.queries.paths import project_place
        from forge_assets.queries.why import why

        place = project_place(self.root, path, line, end_line)
        return self._read(as_of, why, self.root, place, positive(limit))

    def blame(
        self, path: str, *, line: int | None = None, end_line: int | None = None, as_of: Time = None
    ) -> results.Blame:
        """The commit, session, prompt and edit behind each line of `PATH` or `PATH:A-B`."""
        from forge_assets.queries.blame import report_blame
        from forge_assets.queries.paths import project_place

        place = project_place(self.root, path, line, end_line)
        return self._read(as_of, report_blame, self.root, place)

    def review(self, range: str | None = None, *, as_of: Time = None) -> results.Review:
        """The requests, cost and checks behind a range: by default, this branch's own commits."""
        from forge_assets.queries.review import review

        hidden = self._service.hidden(self._time(as_of))
        return self._read(as_of, review, self._workspace, range, hidden)

    def recall(
        self, text: str, *, limit: int = 5, errors_only: bool = False, as_of: Time = None
    ) -> results.Rows:
        """What got sessions past an error, or the turns in which a question was discussed.

        With `errors_only`, no turn is searched and no model is loaded.
        """
        from forge_assets.memory.recall import recall

        return self._read(as_of, recall, text, positive(limit), errors_only)

    def set_up_hook(self) -> None:
        """Write the index that `forge-assets hook` answers from. Refreshes then keep it current."""
        from forge_assets.memory.hook_index import set_up

        set_up(self._service)

    def briefing(
        self,
        task: str = "",
        files: Iterable[str] = (),
        max_characters: int = 6000,
        *,
        as_of: Time = None,
    ) -> results.Briefing:
        """The rules that apply to a task and its files, nearest first, and then open trouble."""
        from forge_assets.queries.briefing import brief

        return brief(self._service, task, [*files], positive(max_characters), self._past(as_of))

    def commit_plan(
        self,
        files: Iterable[str] | None = None,
        *,
        uncommitted: bool = False,
        min_files: int = 1,
        since: Duration | None = None,
        as_of: Time = None,
    ) -> results.CommitPlan:
        """Group files (the staged ones by default) by the session that wrote their changes."""
        from forge_assets.queries.commit_plan import changed_files, plan_commits
        from forge_assets.queries.paths import project_path

        if files is None:
            paths = changed_files(self._workspace, uncommitted=uncommitted)
        else:
            paths = list(dict.fromkeys(project_path(self.root, path) for path in files))
        window = self._window(since, as_of)
        return self._read(window.end, plan_commits, self.root, paths, window.start, min_files)

    def extract_stories(
        self,
        *,
        dry_run: bool = False,
        limit: int | None = None,
        max_budget_usd: float | None = None,
    ) -> results.StoryRun:
        """Have the configured model write an extract of each agent session."""
        from forge_assets.stories.extracts import run_extract
        from forge_assets.stories.writer import Writer

        writer = Writer(self._workspace, dry_run=dry_run, limit=limit, budget_usd=max_budget_usd)
        return run_extract(self._service, writer)

    def write_wiki(
        self,
        *,
        no_ai: bool = False,
        dry_run: bool = False,
        limit: int | None = None,
        max_budget_usd: float | None = None,
    ) -> results.StoryRun:
        """Write a page for each theme of the sessions: by the model, or of facts alone."""
        from forge_assets.stories.wiki import run_wiki
        from forge_assets.stories.writer import Writer

        if no_ai and dry_run:
            return results.StoryRun(dry_run=True, cost_usd=0)
        if no_ai:
            return run_wiki(self._service, None)
        writer = Writer(self._workspace, dry_run=dry_run, limit=limit, budget_usd=max_budget_usd)
        return run_wiki(self._service, writer)

    def forget(self, path_or_session: str) -> results.Forgotten:
        """Remove a session, a source file or a folder's files from all that is stored.

        They stay out until `unforget`.
        """
        from forge_assets.privacy.forgetting import forget

        return forget(self._service, path_or_session)

    def forgotten(self) -> results.Rows:
        """What `forget` keeps out."""
        from forge_assets.privacy.forgetting import blocks

        return blocks(self._workspace)

    def unforget(self, path_or_session: str) -> results.Forgotten:
        """Lift a block, and read again what its logs still hold."""
        from forge_assets.privacy.forgetting import unforget

        return unforget(self._service, path_or_session)

    def health(self) -> results.Health:
        """Pending files, rejects and warnings. It does not refresh."""
        from forge_assets.queries.health import check_health

        return check_health(self._service.current_workspace())

    def rejects(self, *, retry: bool = False) -> results.Rows:
        """The records that could not be ingested. `retry` first reads their files again."""
        from forge_assets.queries.stats import list_rejects

        if retry:
            self._service.refresh(retry_rejects=True)
        return self._service.read(list_rejects)
