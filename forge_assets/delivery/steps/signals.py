"""Dated facts that need no linking: drift, model availability and meta-bugs."""

from msgspec.structs import astuple

from forge_assets.delivery.sources.drift import DriftRecord
from forge_assets.delivery.sources.tool_calls import MetaBugReport, ProbeRecord
from forge_assets.delivery.tables import DriftReport, MetaBug, ModelProbe
from forge_assets.engine.step import Rows, step
from forge_assets.model.table import merged_by_key


@step(publishes=(DriftReport,))
def drift_reports(records: list[DriftRecord]) -> Rows:
    return (DriftReport(*astuple(record)) for record in records)


@step(publishes=(ModelProbe,))
def model_probes(records: list[ProbeRecord]) -> Rows:
    return (ModelProbe(*astuple(record)) for record in records)


@step(publishes=(MetaBug,))
def meta_bugs(reports: list[MetaBugReport]) -> Rows:
    return merged_by_key(MetaBug, (MetaBug(*astuple(report)) for report in reports))
