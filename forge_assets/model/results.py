"""What the facade returns. As JSON, field names become camelCase."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, TypedDict, get_args

import msgspec

from forge_assets.model import entries

if TYPE_CHECKING:
    import pandas as pd

Values = dict[str, Any]
Records = Sequence[Mapping[str, object]]
Severity = Literal["high", "medium", "low"]
State = Literal["new", "ongoing", "stopped"]
Urgency = Literal["alert", "warn", "info"]


class Result(msgspec.Struct, rename="camel", kw_only=True):
    """Base of every result."""

    def to_dict(self) -> Values:
        """The result as `--format json` prints it."""
        values: Values = msgspec.json.decode(msgspec.json.encode(self, enc_hook=str))
        return values

    def to_frame(self) -> "pd.DataFrame":
        """The result as a pandas frame."""
        import pandas as pd

        return pd.DataFrame(self._records())

    def _records(self) -> Records:
        return self.rows if hasattr(self, "rows") else [self.to_dict()]


class Rows(Result, kw_only=True):
    """A table of answers. `note` says why it is empty, or how to read it."""

    columns: list[str]
    rows: list[Values]
    truncated: bool = False
    note: str | None = None

    @staticmethod
    def of(columns: list[str], rows: list[Values], limit: int, why_empty: str) -> "Rows":
        note = None if rows else why_empty
        return Rows(columns=columns, rows=rows[:limit], truncated=len(rows) > limit, note=note)

    def to_frame(self) -> "pd.DataFrame":
        return super().to_frame().reindex(columns=self.columns)


class QueryRows(Rows, kw_only=True):
    """The answer to a canned query."""

    query: str


GROUPINGS = ("day", "week", "model", "agent", "person", "branch", "pr", "session")


class SpendRow(TypedDict):
    key: str | None
    title: str | None
    costUsd: float | None
    previousUsd: float | None
    changeUsd: float | None
    sessions: int
    runs: int
    commits: int | None
    unpricedResponses: int
    unpricedSlices: int
    uncountedSessions: int
    usdByAgent: dict[str, float | None]


class Unpriced(TypedDict):
    model: str | None
    responses: int
    tokens: int | None
    slices: int


class Spend(Rows, kw_only=True):
    """What a window cost, and the one before it. The totals leave out what is `unpriced`."""

    rows: list[SpendRow]  # type: ignore[assignment]
    by: str
    window_start: datetime
    window_end: datetime
    total_usd: float | None
    previous_usd: float | None
    change_usd: float | None
    unpriced: list[Unpriced]
    uncounted_sessions: int = 0


class Stats(Result):
    """The size of the graph, by type."""

    built_at: datetime
    nodes: dict[str, int]
    edges: dict[str, int]
    rejects: int

    def _records(self) -> Records:
        counts = (("node", self.nodes), ("edge", self.edges))
        return [{"kind": k, "type": t, "count": n} for k, by in counts for t, n in by.items()]


class Health(Result):
    """The state of the stores: files waiting to be read, rejects and warnings."""

    pending: int
    rejects: int
    built_at: datetime | None
    warnings: list[str]
    project: str
    data_dir: str
    schema_drift: list[str]


class Finding(Result, kw_only=True):
    """Something that keeps going wrong. `detail` sums up the evidence, and `nodes` cites it."""

    id: str
    detector: str
    severity: Severity
    title: str
    detail: str
    evidence: Values
    suggested_action: str
    nodes: list[str]
    last_seen: datetime
    public_title: str | None = None
    """Stands in for a title that quotes a transcript, where that must not go."""
    state: State = "ongoing"
    first_seen: datetime | None = None
    suggested_rule: str | None = None
    """A line for the instructions that would prevent it."""
    suggested_file: Values | None = None
    """A command or a skill that would hold a routine: its `path`, `name` and `text`."""
    remedy: str | None = None
    """What got agents past it, and in how many sessions."""
    caused_by: Values | None = None
    """The line that gives the failing command: its `path`, `line`, `text` and `commit`, and the
    `sessions` that did this work and those `hit`, `before` and `after` that commit."""
    covered_by: Values | None = None
    """The rule that the team has against it: its `id`, `path`, `line`, `text` and `since`, with
    `before` and `after`."""
    stopped_by: Values | None = None
    """The commit that likely fixed it: its `id`, `name`, `title` and `at`."""
    member_ids: list[str] = []
    """The ids that its occurrences are stored under, where it joins several lines."""
    harm: float = 0
    """What findings are ranked by: how widely it hit, what it cost, and how lately."""
    occurrences: int = 1
    """How often it showed: the calls, requests, attempts or links that it is made of."""
    times_by_day: list[Values] = []
    """Those occurrences by `day`, as so many `times`."""

    def is_among(self, ids: Collection[str]) -> bool:
        return any(each in ids for each in (self.id, *self.member_ids))


class Patterns(Result):
    """The findings of a window, the most harmful first. `total` counts those past the limit too."""

    generated_at: datetime
    window_days: float
    total: int
    patterns: list[Finding]
    suppressed: int = 0
    note: str | None = None

    def _records(self) -> Records:
        return [finding.to_dict() for finding in self.patterns]


class Patch(Result):
    """A diff for `git apply`, in the project's folder. `note` says what it leaves out."""

    patch: str
    finding_ids: list[str]
    note: str | None = None


Verdict = Literal["harmful", "ignored", "stale", "works", "unused", "unknown"]
VERDICTS: tuple[Verdict, ...] = get_args(Verdict)


class Rate(dict[str, int]):
    """How many `sessions` did some work, and how many of them were `hit`."""

    def __init__(self, sessions: set[str], hit: set[str]) -> None:
        super().__init__(sessions=len(sessions), hit=len(hit))
        self.behind = {"sessions": sessions, "hit": hit}
        """Their ids, which are too many for the JSON."""


class RuleRow(TypedDict):
    """`applied` and `broken` count sessions. They are null where sessions cannot tell."""

    id: str
    path: str
    line: int
    text: str
    since: datetime | None
    tokens: int
    verdict: Verdict
    reason: str
    applied: int | None
    broken: int | None
    before: Rate | None
    after: Rate | None
    findingId: str | None


class Rules(Result):
    """`tokens` estimates the rows' size, and `other_tokens` the files' text that is no rule."""

    tokens: int
    other_tokens: int
    rows: list[RuleRow]
    note: str | None = None


class Section(Result, kw_only=True):
    """One part of a digest. Each item has an `id` and a one-line `text`."""

    id: str
    title: str
    severity: Urgency = "info"
    has_data: bool = True
    summary: str
    totals: Values = {}
    items: list[Values] = []


class Digest(Result, kw_only=True):
    """What happened in a window, and then what needs a look, most urgent first."""

    version: str = "1"
    date: str
    project: str
    period: str
    window_start: datetime
    window_end: datetime
    sections: list[Section]
    suppressed: int = 0

    def _records(self) -> Records:
        return [{"section": s.id, **item} for s in self.sections for item in s.items]


class Suppression(Result):
    """Until when an item is hidden. None means that it shows."""

    id: str
    until: datetime | None


class Export(Result):
    """What was written, and where."""

    path: str
    nodes: int
    edges: int


class TranscriptsAdded(Result):
    """The folders now read. If they gave no session, `folders_seen` says where theirs ran.

    `suggestions` are commands that would take the folders whose edits match this repository.
    """

    folders: list[str]
    sessions: int
    folders_seen: dict[str, int]
    suggestions: list[str] = []
    minimal: bool = False
    note: str | None = None
    found: list[Values] = []
    """For each folder, its sessions in all and by agent."""


class Shared(Rows, kw_only=True):
    """A share, what kinds of thing leave the machine for it, and a row for each session.

    `held` has the turns that stay at home. After a dry run, `texts` has all the text that leaves.
    """

    folder: str
    has_text: bool
    leaves: list[str] = []
    dry_run: bool = False
    stopped: bool = False
    held: list[Values] = []
    texts: list[Values] = []


class TranscriptStatus(Result):
    """Totals over the archived sessions. The cost leaves out `unpriced_models`.

    A total is None if no session's log can say.
    """

    sessions: int
    prompts: int
    tool_calls: int
    tool_errors: int | None
    file_ops: dict[str, int]
    tokens: dict[str, int | None]
    cost_usd: float | None
    unpriced_models: list[str]
    folders: list[str]
    note: str | None = None
    shares: list[str] = []
    subagents: int = 0
    """Those with logs of their own. `sessions` leaves them out, and the other totals do not."""
    failed_calls: int | None = None
    """By their outcome, which also sees failures that `tool_errors`, the log's flag, does not."""


class SessionRow(TypedDict):
    id: str
    session: str
    startedAt: datetime
    endedAt: datetime | None
    title: str
    person: str | None
    agent: str
    branch: str | None
    prompts: int
    costUsd: float | None
    commits: int
    pullRequests: list[int]
    parentSessionId: str | None
    isUncounted: bool
    isTitled: bool
    inProject: bool
    subagents: list[str]


class Sessions(Rows, kw_only=True):
    """The sessions that were at work in a window, each with what it and its subagents did there."""

    rows: list[SessionRow]  # type: ignore[assignment]


class FileChanged(TypedDict):
    path: str
    linesAdded: int | None
    linesRemoved: int | None


class CommandRan(TypedDict):
    callId: str
    command: str
    kind: str | None
    outcome: str


class CallRefused(TypedDict):
    call: str
    reason: str | None


class CommitMade(TypedDict):
    id: str
    name: str
    title: str
    madeHere: bool


class TurnStep(TypedDict):
    """`kind` is `edit`, a command's kind, or `call`. `detail` is its error or refusal."""

    callId: str
    at: datetime
    kind: str
    text: str
    outcome: str
    detail: str | None
    linesAdded: int | None
    linesRemoved: int | None
    times: int


class Turn(TypedDict):
    promptId: str | None
    at: datetime
    text: str | None
    context: str | None
    plan: str | None
    calls: int
    changed: list[FileChanged]
    commands: list[CommandRan]
    refusals: list[CallRefused]
    commits: list[CommitMade]
    costUsd: float | None
    steps: list[TurnStep]
    reply: str | None
    turn: int | None


class Turns(Rows, kw_only=True):
    """One session, as `transcripts list` gives it, and a row for each of its turns."""

    rows: list[Turn]  # type: ignore[assignment]
    session: SessionRow


class CommitPlan(Result, rename=None):
    """Files grouped by the session that changed them. Its keys are pks's, in snake_case."""

    input_files: list[str]
    scanned_sessions: int
    groups: list[entries.CommitGroup]
    ungrouped: list[str]

    def _records(self) -> Records:
        return self.groups


class Forgotten(Result):
    """The sessions and source files that were removed, and will stay out."""

    sessions: list[str]
    files: list[str]


class Recorded(Result):
    """What a consolidation wrote. `file` is None if it was all recorded before, or a preview."""

    file: str | None
    ids: dict[str, str]
    added: list[str]
    edges: int
    similar: list[Values]
    conflicts: list[Values]
    note: str | None


class Why(Result, kw_only=True):
    """The story of a file, lines or a commit. Each entry has its link's `rule` and `confidence`."""

    path: str
    line: int | None
    commits: list[entries.Entry]
    prompts: list[entries.StoryPrompt]
    slices: list[entries.Entry]
    decisions: list[entries.AppliedRule]
    bugs: list[entries.Entry]
    incidents: list[entries.Entry]
    failed_slices: list[entries.Entry]
    more: dict[str, int]
    note: str | None
    end_line: int | None = None
    code: list[str] = []
    """The lines that were asked about."""

    def _records(self) -> Records:
        return [{"part": part, **row} for part in WHY_PARTS for row in getattr(self, part)]


WHY_PARTS = {
    "commits": "Commits",
    "prompts": "Prompts",
    "slices": "Slices",
    "decisions": "In force",
    "bugs": "Bugs",
    "incidents": "Incidents",
    "failed_slices": "Failed slices",
}


class Blame(Result, kw_only=True):
    """A file's lines, in runs that share an origin. The two counts leave out blank lines."""

    path: str
    rows: list[entries.BlameRun]
    agent_lines: int
    lines: int
    note: str | None


class Review(Result, kw_only=True):
    """What the diff of a range cannot tell. What is not known is null."""

    range: str
    title: str
    commits: list[entries.ReviewCommit]
    prompts: list[entries.ReviewPrompt]
    cost_usd: float | None
    agent_lines: int | None
    lines_added: int
    passed: list[entries.CheckRun]
    """The checks that passed after the last edit of code."""
    unchecked: list[str]
    """The code that no test or build was seen to pass on, after its last edit."""
    failing: list[entries.CheckRun]
    concerns: list[entries.Concern]
    skipped: list[entries.SkippedCheck]
    """The checks that the instructions require, and that were not run."""
    rules: list[entries.AppliedRule]
    findings: list[entries.MetFinding]
    note: str | None
    pull_request: int | None = None
    """The pull request that the range is, if it is one."""
    pull_request_usd: float | None = None
    """Its cost in `spend`, which also counts the talk that changed nothing."""

    def _records(self) -> Records:
        return self.prompts


class Briefing(Result, kw_only=True):
    """What to know before a task."""

    decisions: list[Values]
    constraints: list[Values]
    open_bugs: list[Values]
    recurring_failures: list[Values]
    left_out: int
    truncated: bool
    note: str | None = None


class Schema(Result):
    """Each node type's table, the ends of each edge type, and each table's columns."""

    node_types: dict[str, str]
    edge_types: dict[str, list[str]]
    tables: dict[str, list[str]]


class StoryRun(Result, kw_only=True):
    """What a written layer did or, in a dry run, would do at most."""

    dry_run: bool
    pages: list[str] = []
    calls: int = 0
    cached: int = 0
    deferred: int = 0
    kept_claims: int = 0
    dropped_claims: int = 0
    failures: list[str] = []
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None
    note: str | None = None
