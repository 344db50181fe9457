"""The snapshot's delivery tables: what was planned, run, committed and broken."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Struct

from forge_assets.model.table import (
    DATED_STATUS,
    Between,
    Count,
    KnownAt,
    Node,
    NodeId,
    Row,
    Usd,
)

Complexity = Annotated[int, Between(1, 10)]
PhaseStatus = Literal["planned", "started", "shipped"]
SliceStatus = Literal["planned", "ticked", "committed", "passed", "failed"]
RunStatus = Literal["unfinished", "completed", "failed", "aborted"]
AT_END = KnownAt("ended_at")


class Phase(Node):
    """A plan, known from its file, its runs or both."""

    table = "phases"
    plan: Annotated[str, "The plan's file name without `.md`."]
    path: Annotated[str | None, "Where the file is, or last was."]
    status: Annotated[PhaseStatus, DATED_STATUS, "`shipped` once every slice is done."]
    retired: Annotated[bool, "Deleted, archived, or never run and marked complete. Never stalled."]
    slice_count: Annotated[Count, "The size of the plan."]
    started_at: Annotated[datetime | None, KnownAt("started_at"), "Its first run or commit."]
    shipped_at: Annotated[datetime | None, KnownAt("shipped_at"), "When its last slice was done."]


class Slice(Node):
    """One step of a plan."""

    table = "slices"
    phase_id: Annotated[NodeId, "Its plan."]
    number: Annotated[str, "Its id in the plan, such as `4`, `1.2` or `2A`."]
    position: Annotated[Count, "Its place in the plan, from 0."]
    status: Annotated[
        SliceStatus, DATED_STATUS, "Its latest outcome. `committed` has a commit but no run."
    ]
    domain: Annotated[str | None, "From the log, else from the domain words in the settings."]
    complexity: Annotated[Complexity | None, "Computed from the plan's text."]
    note: Annotated[str | None, "The worker's trajectory note."]
    gate: Annotated[list[str] | None, "The commands that the plan has it pass."] = None


class Run(Node):
    """One run of a plan. Dry runs are left out."""

    table = "runs"
    phase_id: Annotated[NodeId, "The plan that ran."]
    status: Annotated[
        RunStatus, DATED_STATUS, "`unfinished` is killed or still going; the logs cannot tell."
    ]
    operator: Annotated[str | None, "Who started it."]
    worker: Annotated[str | None, "The worker that ran most of its slices."]
    recovered: Annotated[bool, "Known only from the ledgers, as it was pruned before any ingest."]
    ended_at: Annotated[datetime | None, AT_END, "Its end, or an unfinished run's last result."]
    slices_run: Annotated[Count | None, AT_END, "Slices that passed or failed."]
    unpriced_slices: Annotated[Count | None, AT_END, "Those of them whose cost is unknown."]
    duration_ms: Annotated[Count | None, AT_END, "The sum over its slices."]
    cost_usd: Annotated[Usd | None, AT_END, "Known cost, reviewers included. Null is unknown."]


class Execution(Row):
    """One slice in one run, once it has passed or failed."""

    table = "executions"
    key = ("id",)
    id: Annotated[str, "`<run id>:<slice number>`, with a counter if the run repeats the slice."]
    run_id: Annotated[NodeId, "Its run."]
    slice_id: Annotated[NodeId, "Its slice."]
    phase_id: Annotated[NodeId, "Its plan."]
    occurred_at: Annotated[datetime, "When it ended."]
    status: Annotated[Literal["passed", "failed"], "An exception counts as `failed`."]
    reason: Annotated[str | None, "Why it failed."]
    attempts: Annotated[Count, "The true number of tries."]
    first_try: Annotated[bool, "Passed at once, and the slice had never failed before."]
    worker: Annotated[str | None, "The CLI or API that did the work."]
    model: Annotated[str | None, "The model of the last attempt."]
    complexity: Annotated[Complexity | None, "As logged, else computed from the plan."]
    duration_ms: Annotated[Count | None, "All attempts and gates."]
    tokens_in: Annotated[Count | None, "The worker's input tokens."]
    tokens_out: Annotated[Count | None, "The worker's output tokens."]
    premium_requests: Annotated[Usd | None, "What CLI workers are billed by."]
    worker_cost_usd: Annotated[Usd | None, "Null is unknown, which is not free."]
    reviewer_cost_usd: Annotated[Usd | None, "The cost of quorum reviewers."]
    cost_usd: Annotated[Usd | None, "The known part of both."]
    file_ids: Annotated[list[str], "The files that it named, left dirty, or failed on."]


class Attempt(Row):
    """One try of an execution, by one model."""

    table = "attempts"
    key = ("execution_id", "number")
    execution_id: Annotated[str, "Its execution."]
    slice_id: Annotated[NodeId, "Its slice."]
    number: Annotated[Count, "From 1."]
    occurred_at: Annotated[datetime, "When the execution ended."]
    model: Annotated[str | None, "Null when no real model is named."]
    passed: Annotated[bool, "Only the last attempt can pass."]
    failed_command: Annotated[str | None, "The gate command that failed."]
    error: Annotated[str | None, "The start of its output, masked."]


class CostSample(Node):
    """What one slice cost in one run."""

    table = "cost_samples"
    run_id: Annotated[NodeId, "The run."]
    slice_id: Annotated[NodeId, "The slice."]
    model: Annotated[str | None, "The model of the last attempt."]
    cost_usd: Annotated[Usd | None, "Worker and reviewers. Null is unknown."]


class Change(Row):
    """The lines that a commit changed in a file. Only commits linked to a slice are counted."""

    table = "changes"
    key = ("commit_id", "file_id")
    commit_id: Annotated[NodeId, "The commit."]
    file_id: Annotated[NodeId, "The file."]
    occurred_at: Annotated[datetime, "The commit's date."]
    lines_added: Annotated[Count, "Zero for a binary file."]
    lines_removed: Annotated[Count, "Zero for a binary file."]


class Bug(Node):
    """A product bug."""

    table = "bugs"
    status: Annotated[
        str, DATED_STATUS, "`open`, `in-fix`, `fixed`, `wont-fix`, `duplicate` or `unknown`."
    ]
    severity: Annotated[str | None, "As written, in lower case."] = None
    fingerprint: Annotated[str | None, "Identifies the bug across clones."] = None
    message: Annotated[str | None, "The failed assertion, or the description."] = None
    symbol: Annotated[str | None, "The function in the top stack frame."] = None
    resolved_at: Annotated[datetime | None, KnownAt("resolved_at"), "When it was closed."] = None


class Incident(Node):
    """A production incident."""

    table = "incidents"
    status: Annotated[Literal["open", "resolved"], DATED_STATUS, "Whether it is over."]
    severity: Annotated[str | None, "As written, in lower case."]
    resolved_at: Annotated[datetime | None, KnownAt("resolved_at"), "When it was resolved."]
    mttr_ms: Annotated[Count | None, KnownAt("resolved_at"), "The time to resolve it."]


class MetaBug(Row):
    """A self-repair issue that Plan Forge filed against itself. Its state is not logged."""

    table = "meta_bugs"
    key = ("id",)
    id: Annotated[str, "`issue-<number>`, else the report's hash."]
    occurred_at: Annotated[datetime, "When it was first filed."]
    title: Annotated[str, "The issue's title."]
    severity: Annotated[str | None, "As written, in lower case."]
    url: Annotated[str | None, "The issue's address."]
    source: Annotated[str, "The file that it came from."]


class Violation(Struct):
    rule: str | None
    file: str | None
    line: int | None
    description: str | None


class DriftReport(Row):
    """One drift score. Higher is better."""

    table = "drift_reports"
    key = ("occurred_at",)
    occurred_at: Annotated[datetime, "When it was measured."]
    score: Annotated[float, Between(0, 100), "100, less 2 for each violation."]
    violations: Annotated[Count | None, "How many were found."]
    source: Annotated[str, "The file that it came from."]
    broken: Annotated[list[Violation] | None, "Each rule that was broken, and where."] = None


class ModelProbe(Row):
    """Whether a model was available when the quorum doctor looked."""

    table = "model_probes"
    key = ("model", "occurred_at")
    model: Annotated[str, "The model."]
    occurred_at: Annotated[datetime, "When it looked."]
    available: Annotated[bool, "What it found."]
    reason: Annotated[str | None, "Why not."]
    source: Annotated[str, "The file that it came from."]


DONE_SLICE_STATUSES = ("passed", "committed", "ticked")
RESOLVED_BUG_STATUSES = ("fixed", "wont-fix", "duplicate")
