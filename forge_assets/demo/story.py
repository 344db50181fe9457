"""What happened in the demo project, as plain data that knows no file format."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class Slice:
    id: str
    title: str
    complexity: int
    scope: tuple[str, ...]
    depends_on: tuple[str, ...]
    tasks: tuple[str, ...]
    gates: tuple[str, ...]


@dataclass
class Plan:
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


@dataclass(frozen=True, eq=False)
class Commit:
    at: datetime
    author: str
    subject: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class GateFailure:
    command: str
    error: str


@dataclass(frozen=True)
class Attempt:
    model: str
    failure: GateFailure | None = None


@dataclass(frozen=True)
class Execution:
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


@dataclass(frozen=True)
class Run:
    plan: Plan
    model: str
    started_at: datetime
    ended_at: datetime
    executions: list[Execution]

    @property
    def failure(self) -> GateFailure | None:
        return self.executions[-1].failure


@dataclass
class Bug:
    id: str
    at: datetime
    plan: Plan
    slice: Slice
    file: str
    test_name: str
    severity: str
    status: str = "open"
    fix: Commit | None = None


@dataclass(frozen=True)
class Incident:
    at: datetime
    description: str
    file: str
    resolved_at: datetime | None


@dataclass(frozen=True)
class MetaBug:
    """A defect in the plan or the orchestrator, rather than in the product."""

    at: datetime
    plan: Plan
    slice: Slice
    title: str
    symptom: str


@dataclass(frozen=True)
class DriftReport:
    at: datetime
    violations: int


@dataclass(frozen=True)
class ModelProbe:
    at: datetime
    available: dict[str, bool]


@dataclass(frozen=True)
class Command:
    """A command that an agent ran, and what came back."""

    line: str
    output: str
    failed: bool = False


@dataclass(frozen=True)
class Session:
    """A chat with a coding agent. The commit's paths after the first are tests written first."""

    prompt: str
    commit: Commit
    commands: tuple[Command, ...] = ()
    """What it ran between its edit and its commit."""
    failed_edits: int = 0
    error: str = ""
    also_reads: tuple[str, ...] = ()
    context_tokens: int = 24_000
    follow_up: tuple[str, str] | None = None
    """What the person said to the agent's report, and its answer."""


@dataclass
class Story:
    plans: list[Plan] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    commits: list[Commit] = field(default_factory=list)
    bugs: list[Bug] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    meta_bugs: list[MetaBug] = field(default_factory=list)
    drift_reports: list[DriftReport] = field(default_factory=list)
    model_probes: list[ModelProbe] = field(default_factory=list)
    sessions: list[Session] = field(default_factory=list)
