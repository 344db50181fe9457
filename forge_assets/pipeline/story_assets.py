"""The written layers. Only their own job, or a person, runs them."""

from collections.abc import Callable, Iterator

import dagster as dg

from forge_assets.engine.service import GraphService
from forge_assets.model.results import StoryRun
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import ROW_COUNT, Materialized
from forge_assets.pipeline.resources import project_asset
from forge_assets.pipeline.table_assets import published
from forge_assets.stories.extracts import run_extract
from forge_assets.stories.model import WHAT_TO_SET, Model
from forge_assets.stories.wiki import run_wiki
from forge_assets.stories.writer import Writer


class StoryLimits(dg.Config):
    """The caps of one asset's run."""

    max_budget_usd: float | None = None
    limit: int | None = None


def story_assets(names: Names) -> list[dg.AssetsDefinition]:
    extracts = "A model-written extract of each session."
    wiki = "A model-written page for each theme."
    return [
        _layer(names, "story_extracts", "snapshot", extracts, run_extract),
        _layer(names, "story_wiki", "story_extracts", wiki, run_wiki),
    ]


def _layer(
    names: Names, name: str, after: str, doc: str, run: Callable[[GraphService, Writer], StoryRun]
) -> dg.AssetsDefinition:
    @project_asset(names, names.key(name), "stories", doc, deps=[names.key(after)])
    def written(context: dg.AssetExecutionContext, config: StoryLimits) -> Iterator[Materialized]:
        if not Model.from_environment().is_configured:
            # Dagster fails a backfill whose asset is skipped, so this one is empty instead.
            note = f"Nothing was written, as no model is configured. {WHAT_TO_SET}"
            context.log.info(note)
            yield dg.MaterializeResult(metadata={ROW_COUNT: 0, "note": note})
            return
        with published(context, names) as service:
            limit, budget = config.limit, config.max_budget_usd
            writer = Writer(service.workspace, dry_run=False, limit=limit, budget_usd=budget)
            result = run(service, writer)
        counts = {key: n for key, n in result.to_dict().items() if type(n) in (int, float)}
        yield dg.MaterializeResult(metadata=counts | {ROW_COUNT: len(result.pages)})
        if result.failures:
            raise dg.Failure(f"Some calls failed: {'; '.join(result.failures[:5])}.")

    return written
