"""An asset for each detector, one for all their findings, and one for the verdicts on rules."""

from collections.abc import Sequence

import dagster as dg
from msgspec.structs import fields

from forge_assets.detectors import DETECTORS, findings_in
from forge_assets.detectors.base import FINDINGS_SPAN, Detector
from forge_assets.detectors.survey import LONG_AGO
from forge_assets.detectors.tables import Chance, Occurrence
from forge_assets.digest import where_to_read
from forge_assets.memory.verdicts import judge_rules
from forge_assets.model.results import Finding
from forge_assets.model.text import markdown_text
from forge_assets.model.times import Window, now
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import Materialized, markdown_table, materialized
from forge_assets.pipeline.staleness import if_stale
from forge_assets.pipeline.table_assets import published

_FINDING = dg.TableSchema(
    [dg.TableColumn(f.encode_name, getattr(f.type, "__name__", "str")) for f in fields(Finding)]
)
_RULE_COLUMNS = "verdict path line text since tokens applied broken before after".split()
_MOST_RULES_SHOWN = 100


def finding_asset(names: Names, detector: Detector) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.finding(detector),
        description=detector.doc,
        deps=[names.key("snapshot"), names.table(Occurrence), names.table(Chance)],
        group_name=names("detectors"),
        metadata={"dagster/column_schema": _FINDING},
        code_version=detector.version,
        required_resource_keys={names("project")},
    )
    def found(context: dg.AssetExecutionContext) -> Materialized:
        return _listed(context, names, [detector])

    return found


def findings_asset(names: Names) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("findings"),
        description="The findings of the last 30 days.",
        deps=map(names.finding, DETECTORS),
        group_name=names("reports"),
        metadata={"dagster/column_schema": _FINDING},
        required_resource_keys={names("project")},
    )
    def findings(context: dg.AssetExecutionContext) -> Materialized:
        return _listed(context, names, DETECTORS)

    return findings


def rules_asset(names: Names) -> dg.AssetsDefinition:
    @dg.asset(
        key=names.key("rules"),
        description="Each rule of the instruction files, with a verdict on its effect.",
        deps=[names.key("findings")],
        group_name=names("reports"),
        metadata={"dagster/column_schema": dg.TableSchema([*map(dg.TableColumn, _RULE_COLUMNS)])},
        required_resource_keys={names("project")},
    )
    def rules(context: dg.AssetExecutionContext) -> Materialized:
        window = Window(LONG_AGO, now())
        with published(context, names) as service:
            judged = service.read(lambda graph: judge_rules(graph, window), window.end)
        rows = [[dict(row)[name] for name in _RULE_COLUMNS] for row in judged.rows]
        table = markdown_table(_RULE_COLUMNS, rows[:_MOST_RULES_SHOWN])
        result = materialized(context.asset_key, len(rows), table, rows, tokens=judged.tokens)
        return if_stale(context, result)

    return rules


def _listed(
    context: dg.AssetExecutionContext, names: Names, detectors: Sequence[Detector]
) -> Materialized:
    window = Window.ending(now(), FINDINGS_SPAN)
    with published(context, names) as service:
        hidden = service.hidden(window.end)
        found = service.read(lambda g: findings_in(g, window, hidden, detectors), window.end)
    shown = [finding for finding in found if not finding.is_among(hidden)]
    lines = [f"- **{f.severity}**: {markdown_text(_public_text(f))}" for f in shown]
    preview = "\n".join(lines) or "No findings."
    return if_stale(context, materialized(context.asset_key, len(shown), preview, shown))


def _public_text(finding: Finding) -> str:
    if finding.public_title:
        return where_to_read(finding.public_title, finding.id)
    return f"{finding.title}. {finding.suggested_action}"
