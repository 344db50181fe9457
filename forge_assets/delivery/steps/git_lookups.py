"""What delivery needs of git beyond its log. These run with ingest, and ask only once."""

from forge_assets.code.git_log import Repository
from forge_assets.code.history import History
from forge_assets.code.line_counts import LineCounts, count_lines
from forge_assets.delivery.sources.plans import Plan, parse_plan
from forge_assets.delivery.sources.run_records import SliceRecord
from forge_assets.delivery.steps.commit_messages import Claims
from forge_assets.engine.source import MAX_PROSE_BYTES
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice
from forge_assets.model.settings import Settings
from forge_assets.model.table import Row
from forge_assets.model.text import decode


class DeletedPlan(Row):
    """A plan as it was just before a commit deleted it, as often happens to finished ones."""

    table = "deleted_plans"
    blob: str
    plan: Plan | None


@step(writes=(DeletedPlan,), adds=(Notice,), group="ingest")
def deleted_plans(
    history: History, known: list[DeletedPlan], settings: Settings, repository: Repository
) -> Rows:
    folders = tuple(f"{folder}/" for folder in settings.plan_folders)
    deletions = [
        (commit, change.path)
        for commit in history.commits
        for change in commit.changes
        if change.status == "D" and change.path.startswith(folders) and "\n" not in change.path
    ]
    deletions.sort(key=lambda pair: pair[0].committed_at)
    last = {path: commit.sha for commit, path in deletions if path.lower().endswith(".md")}
    paths = {f"{sha}^:./{path}": path for path, sha in sorted(last.items())}
    found = {row.blob: row for row in known}
    lookups, unread = repository.lookups(), [blob for blob in paths if blob not in found]
    for blob, content in lookups.blobs(unread, MAX_PROSE_BYTES).items():
        found[blob] = DeletedPlan(blob, parse_plan(paths[blob], decode(content)))
    yield from lookups.notices("Some deleted plans could not be read")
    yield from (found[blob] for blob in paths if blob in found)


@step(writes=(LineCounts,), adds=(Notice,), group="ingest")
def line_counts(
    history: History,
    claims: Claims,
    results: list[SliceRecord],
    known: list[LineCounts],
    repository: Repository,
) -> Rows:
    """Lines are counted only for the commits that could belong to a slice."""
    logged = {sha for r in results for sha in (r.commit, *(r.absorbed_commits or ())) if sha}
    wanted = {commit.sha for commit in map(history.find_commit, logged) if commit}
    wanted |= claims.by_sha.keys()
    counted = {counts.sha: counts for counts in known}
    lookups = repository.lookups()
    counted |= {c.sha: c for c in lookups.diffs(count_lines, sorted(wanted - counted.keys()))}
    yield from lookups.notices("The lines of some commits could not be counted")
    yield from (counted[sha] for sha in sorted(wanted & counted.keys()))
