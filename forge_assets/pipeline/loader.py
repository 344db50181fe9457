"""Hands our rows to a user's asset. They are read from the project, so Dagster stores none."""

import dagster as dg
from msgspec.structs import astuple

from forge_assets.catalog import TABLES
from forge_assets.detectors import DETECTORS
from forge_assets.model.results import RuleRow
from forge_assets.pipeline.finding_assets import FINDING_COLUMNS, current_findings, current_rules
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.resources import ProjectResource
from forge_assets.store.database import cursor, parquet, to_arrow


class Loader(dg.IOManager):
    def __init__(self, project: ProjectResource, names: Names) -> None:
        self._project, self._names = project, names

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        """Steps store their own rows."""

    def load_input(self, context: dg.InputContext) -> object:
        key, names = context.asset_key, self._names
        table = next((table for table in TABLES if names.table(table) == key), None)
        if table is None:
            return self._report(key)
        with self._project.build(shared=True) as build, cursor() as connection:
            paths = build.paths(table)
            build.save()
            rows = to_arrow(connection, f"FROM {parquet(table, paths)}")
        wants_frame = getattr(context.dagster_type.typing_type, "__name__", "") == "DataFrame"
        return rows.to_pandas() if wants_frame else rows

    def _report(self, key: dg.AssetKey) -> object:
        """Always a frame: each detector's evidence has its own shape, which Arrow cannot hold."""
        from pandas import DataFrame

        names = self._names
        detectors = [d for d in DETECTORS if key in (names.finding(d), names.key("findings"))]
        with self._project.service() as service:
            if detectors:
                found = current_findings(service, detectors)
                return DataFrame([*map(astuple, found)], columns=[*FINDING_COLUMNS])
            if key == names.key("rules"):
                return DataFrame(current_rules(service).rows, columns=[*RuleRow.__annotations__])
        raise dg.Failure(
            f"{key.to_user_string()} holds no value to load. Name it in `deps`, or take "
            "`findings`, `rules` or a `table/<name>`."
        )
