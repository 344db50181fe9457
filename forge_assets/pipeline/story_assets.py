"""The written layers. Only their own job, or a person, runs them."""

from collections.abc import Callable, Iterator

import dagster as dg

from forge_assets.engine.service import GraphService
from forge_assets.model.results import StoryRun
from forge_assets.pipeline.assets import Materialized, Names
from forge_assets.pipeline.resources import ProjectResource
from forge_assets.stories.layers import run_extract, run_wiki
from forge_assets.stories.model import WHAT_TO_SET, Model
from forge_assets.stories.writer import Writer


class StoryLimits(dg.Config):
    """The caps of one asset's run."""

    max_budget_usd: float | None = None
    limit: int | None = None


def story_assets(project: ProjectResource, names: Names) -> list[dg.AssetsDefinition]:
    def layer(
        name: str, after: str, doc: str, run: Callable[[GraphService, Writer], StoryRun]
    ) -> dg.AssetsDefinition:
        @dg.asset(
            key=names.key(name),
            description=doc,
            deps=[names.key(after)],
            group_name=names("stories"),
            output_required=False,
        )
        def written(
            context: dg.AssetExecutionContext, config: StoryLimits
        ) -> Iterator[Materialized]:
            if not Model.from_environment().is_configured:
                context.log.info(f"Skipped, as no model is configured. {WHAT_TO_SET}")
                return
            with project.service(refresh=True) as service:
                writer = Writer(
                    service.workspace,
                    dry_run=False,
                    limit=config.limit,
                    budget_usd=config.max_budget_usd,
                )
                result = run(service, writer)
            counts = {
                key: value for key, value in result.to_dict().items() if type(value) in (int, float)
            }
            yield dg.MaterializeResult(metadata=counts | {"dagster/row_count": len(result.pages)})
            if result.failures:
                raise dg.Failure(f"Some calls failed: {'; '.join(result.failures[:5])}.")

        return written

    return [
        layer(
            "story_extracts", "snapshot", "A model-written extract of each session.", run_extract
        ),
        layer("story_wiki", "story_extracts", "A model-written page for each theme.", run_wiki),
    ]
