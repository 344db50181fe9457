"""Dated facts that need no linking: drift, model availability and meta-bugs."""

from msgspec.structs import astuple

from forge_assets.delivery.sources.tool_calls import MetaBugReport
from forge_assets.delivery.tables import DriftReport, MetaBug, ModelProbe
from forge_assets.graph.builder import GraphBuilder


def link_signals(graph: GraphBuilder) -> None:
    for row in (*graph.read(DriftReport), *graph.read(ModelProbe)):
        graph.add(row)
    first_reports = {report.id: report for report in reversed(graph.read(MetaBugReport))}
    for report in first_reports.values():
        graph.add(MetaBug(*astuple(report)))
