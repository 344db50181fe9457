"""What detectors look through: one session's work, or the records of plans and decisions."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple, TypeVar

from forge_assets.agents.steps.sessions import SessionFacts
from forge_assets.agents.tables import (
    Command,
    FileOp,
    Prompt,
    PromptContext,
    Refusal,
    Response,
    Symptom,
    ToolCall,
)
from forge_assets.delivery.tables import Attempt, Execution, Phase, Run, Slice
from forge_assets.engine.step import Rows, Sql, step
from forge_assets.knowledge.steps.drafts import StatedEdge
from forge_assets.knowledge.tables import DeadReference, Directive, Knowledge
from forge_assets.model.bookkeeping import StatusChange
from forge_assets.model.results import Values
from forge_assets.model.settings import DetectorSettings, Settings
from forge_assets.model.table import Row, grouped
from forge_assets.store.database import select

T = TypeVar("T")
_RULES = """
SELECT DISTINCT k.id, k.source, k.scope, k.occurred_at AS since, c.occurred_at AS until, d.kind,
    d.subject, stance = 'forbids' AS is_ban
FROM directives d JOIN knowledge k ON k.id = d.node_id
    LEFT JOIN status_changes c ON c.node_id = k.id AND c.status <> 'accepted' AND c.position > 0
WHERE (k.status = 'accepted' OR until NOT NULL) AND if(
    is_ban, d.kind = 'command' AND condition IS NULL AND list_contains(scope, '**'),
    stance = 'requires' AND d.kind <> 'path' AND condition ILIKE 'before %commit%'
) ORDER BY ALL
"""


class Records:
    """The tables of plans, runs and knowledge. None of them changes with a new turn."""

    def __init__(
        self,
        phases: Sql[Phase],
        slices: Sql[Slice],
        runs: Sql[Run],
        executions: Sql[Execution],
        attempts: Sql[Attempt],
        knowledge: Sql[Knowledge],
        directives: Sql[Directive],
        dead_references: Sql[DeadReference],
        stated_edges: Sql[StatedEdge],
        status_changes: Sql[StatusChange],
        settings: Settings,
    ) -> None:
        self._tables = {name: sql for name, sql in locals().items() if isinstance(sql, Sql)}
        self.limits = settings.detectors

    def rows(self, sql: str, **parameters: object) -> list[Values]:
        return self.rows_as(dict, sql, **parameters)

    def rows_as(self, kind: Callable[..., T], sql: str, **parameters: object) -> list[T]:
        """As in a view, the SQL calls each table by its name."""
        words = set(re.findall(r"\w+", sql))
        named = [f"{name} AS (FROM {rows})" for name, rows in self._tables.items() if name in words]
        return select(kind, f"WITH {', '.join(named)} FROM ({sql})", **parameters)


class BindingRule(Row):
    """A check that was ever required before a commit, or a command that was ever forbidden."""

    table = "binding_rules"
    id: str
    source: str
    scope: list[str]
    since: datetime | None
    until: datetime | None
    kind: str
    subject: str
    is_ban: bool


@step(writes=(BindingRule,), group="graph")
def binding_rules(records: Records) -> Rows:
    """Kept apart, so that sessions are judged again only when one of these changes."""
    return records.rows_as(BindingRule, _RULES)


class Call(NamedTuple):
    """A tool call, with the rows that other tables have for it."""

    row: ToolCall
    commands: list[Command]
    ops: list[FileOp]
    symptoms: list[Symptom]
    refusals: list[Refusal]

    @property
    def event(self) -> tuple[str, str, datetime]:
        assert self.row.occurred_at
        return self.row.session_id, self.row.id, self.row.occurred_at

    @property
    def has_run(self) -> bool:
        if self.commands:
            return any(run.has_run for run in self.commands)
        return self.row.outcome != "unknown"

    @property
    def output(self) -> str:
        return "\n".join(run.output or "" for run in self.commands) or self.row.error or ""


class Work(NamedTuple):
    """What one of the project's sessions did, oldest first."""

    session: SessionFacts
    calls: list[Call]
    prompts: list[Prompt]
    contexts: list[PromptContext]
    responses: list[Response]
    rules: list[BindingRule]
    limits: DetectorSettings


class Shard:
    """The work of each of a shard's sessions."""

    def __init__(
        self,
        sessions: list[SessionFacts],
        calls: list[ToolCall],
        commands: list[Command],
        ops: list[FileOp],
        symptoms: list[Symptom],
        refusals: list[Refusal],
        prompts: list[Prompt],
        contexts: list[PromptContext],
        responses: list[Response],
        rules: list[BindingRule],
        settings: Settings,
    ) -> None:
        ran, used = _by("call_id", commands), _by("call_id", ops)
        showed, refused = _by("call_id", symptoms), _by("call_id", refusals)
        made, asked, paid = _by_session(calls), _by_session(prompts), _by_session(responses)
        around = _by("prompt_id", contexts)
        self.work = [
            Work(
                session,
                [Call(c, ran[c.id], used[c.id], showed[c.id], refused[c.id]) for c in made[key]],
                asked[key],
                [context for prompt in asked[key] for context in around[prompt.id]],
                paid[key],
                rules,
                settings.detectors,
            )
            for key, session in sorted((s.id, s) for s in sessions if s.in_project)
        ]


def _by(column: str, rows: Iterable[T]) -> defaultdict[str, list[T]]:
    return grouped(rows, attrgetter(column))


def _by_session(rows: list[T]) -> defaultdict[str, list[T]]:
    return _by("session_id", sorted(rows, key=attrgetter("occurred_at", "id")))
