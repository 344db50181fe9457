"""What happened in the demo project, as plain data."""

from datetime import datetime

from msgspec import Struct

Record = dict[str, object]


class Slice(Struct, frozen=True):
    id: str
    title: str
    complexity: int
    scope: tuple[str, ...]
    depends_on: tuple[str, ...]
    tasks: tuple[str, ...]
    gates: tuple[str, ...]


class Plan(Struct):
    number: int
    area: str
    feature: str
    slices: list[Slice]
    shipped_at: datetime | None = None

    @property
    def name(self) -> str:
        return f"Phase-{self.number}-{self.feature.upper().replace(' ', '-')}-PLAN"

    @property
    def path(self) -> str:
        return f"docs/plans/{self.name}.md"


class Commit(Struct):
    at: datetime
    author: str
    subject: str
    paths: tuple[str, ...]
    sha: str = ""
    """Known once the history is written."""


class GateFailure(Struct, frozen=True):
    command: str
    error: str


class Attempt(Struct, frozen=True):
    model: str
    failure: GateFailure | None = None


class Execution(Struct, frozen=True):
    """One slice in one run. It has a commit if its last attempt passed."""

    slice: Slice
    attempts: tuple[Attempt, ...]
    started_at: datetime
    ended_at: datetime
    premium_requests: int
    tokens_in: int
    tokens_out: int
    commit: Commit | None

    @property
    def model(self) -> str:
        return self.attempts[-1].model

    @property
    def failure(self) -> GateFailure | None:
        return self.attempts[-1].failure


class Run(Struct, frozen=True):
    plan: Plan
    model: str
    started_at: datetime
    ended_at: datetime
    executions: list[Execution]

    @property
    def failure(self) -> GateFailure | None:
        return self.executions[-1].failure


class Bug(Struct):
    id: str
    at: datetime
    plan: Plan
    slice: Slice
    file: str
    test_name: str
    severity: str
    status: str = "open"
    fix: Commit | None = None


class Call(Struct, frozen=True):
    """A tool that an agent used, and what came back."""

    tool: str
    input: Record
    output: str
    failed: bool = False


def bash(command: str, output: str = "", *, failed: bool = False) -> Call:
    return Call("Bash", {"command": command}, output, failed)


class Session(Struct):
    """A chat with a coding agent. The commit's paths after the first are tests written first."""

    prompt: str
    commit: Commit
    commands: list[Call]
    """What it ran between its edit and its commit."""
    follow_up: tuple[str, str] | None
    """What the person said to the agent's report, and its answer."""
    failed_edits: int = 0
    error: str = ""
    also_reads: list[str] = []
    context_tokens: int = 24_000


class Story(Struct):
    plans: list[Plan] = []
    runs: list[Run] = []
    commits: list[Commit] = []
    bugs: list[Bug] = []
    sessions: list[Session] = []
    drift_reports: list[tuple[datetime, int]] = []
    """When each was made, and how many violations it found."""
    incidents: list[Record] = []
    tool_calls: list[Record] = []
