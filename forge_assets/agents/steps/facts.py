"""All that a shard's sessions show by themselves, from one reading of its rows."""

from forge_assets.agents.records import UsageRecord
from forge_assets.agents.steps.drivers import Calls, Turns
from forge_assets.agents.steps.paths import FirstUse, ProjectPaths
from forge_assets.agents.steps.people import Renamed
from forge_assets.agents.steps.prices import RateCard
from forge_assets.agents.steps.responses import response_rows
from forge_assets.agents.steps.sessions import Opening, Owners, Prompts, SessionFacts, session_rows
from forge_assets.agents.steps.tool_calls import Footprint, LinkedCall, UsedPaths, call_rows
from forge_assets.agents.tables import (
    Command,
    Edit,
    FileOp,
    Prompt,
    PromptContext,
    PullRequest,
    Refusal,
    Response,
    Symptom,
    ToolCall,
)
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Alias
from forge_assets.model.edges import Edge


def _settled_paths(used: list[UsedPaths], paths: ProjectPaths) -> list[object]:
    """A file that git gains matters only to the sessions that used its path."""
    settled = [paths.settle(path) for row in used for path in row.paths]
    return [settled, [paths.known(path) for row in used for path in row.guessed]]


@step(
    publishes=(
        *(Prompt, PromptContext, PullRequest, Response),
        *(ToolCall, FileOp, Edit, Command, Refusal, Symptom),
    ),
    writes=(SessionFacts, Opening, LinkedCall, Footprint, UsedPaths, FirstUse, RateCard),
    adds=(Edge, Alias),
    per_shard=True,
    sees=_settled_paths,
    library="genai-prices",
)
def session_facts(
    owners: Owners,
    prompts: Prompts,
    calls: Calls,
    turns: Turns,
    usage: list[UsageRecord],
    paths: ProjectPaths,
    renamed: list[Renamed],
    cards: list[RateCard],
) -> Rows:
    yield from session_rows(owners, prompts, calls.in_order, renamed)
    yield from call_rows(calls, owners, prompts, paths)
    yield from response_rows(usage, owners, turns, cards)
