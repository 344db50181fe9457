"""An asset for each detector, one for all their findings, and one for the verdicts on rules."""

from collections.abc import Sequence

import dagster as dg
from msgspec.structs import fields

from forge_assets.detectors import DETECTORS, findings_in
from forge_assets.detectors.base import FINDINGS_SPAN, Detector
from forge_assets.detectors.survey import LONG_AGO
from forge_assets.detectors.tables import Chance, Occurrence
from forge_assets.digest import where_to_read
from forge_assets.engine.service import GraphService
from forge_assets.memory.verdicts import judge_rules
from forge_assets.model.results import Finding, Rules
from forge_assets.model.text import markdown_text
from forge_assets.model.times import Window, now
from forge_assets.pipeline.keys import Names
from forge_assets.pipeline.metadata import Materialized, markdown_table, materialized
from forge_assets.pipeline.staleness import if_stale
from forge_assets.pipeline.table_assets import published

FINDING_COLUMNS = {f.encode_name: getattr(f.type, "__name__", "str") for f in fields(Finding)}
_FINDING = dg.TableSchema([dg.TableColumn(*column) for column in FINDING_COLUMNS.items()])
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
        io_manager_key=names("tables"),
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
        io_manager_key=names("tables"),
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
        io_manager_key=names("tables"),
        required_resource_keys={names("project")},
    )
    def rules(context: dg.AssetExecutionContext) -> Materialized:
        with published(context, names) as service:
            judged = current_rules(service)
        rows = [[dict(row)[name] for name in _RULE_COLUMNS] for row in judged.rows]
        table = markdown_table(_RULE_COLUMNS, rows[:_MOST_RULES_SHOWN])
        result = materialized(context.asset_key, len(rows), table, rows, tokens=judged.tokens)
        return if_stale(context, result)

    return rules


def current_rules(service: GraphService) -> Rules:
    window = Window(LONG_AGO, now())
    return service.read(lambda graph: judge_rules(graph, window), window.end)


def current_findings(service: GraphService, detectors: Sequence[Detector]) -> list[Finding]:
    window = Window.ending(now(), FINDINGS_SPAN)
    hidden = service.hidden(window.end)
    found = service.read(lambda g: findings_in(g, window, hidden, detectors), window.end)
    return [finding for finding in found if not finding.is_among(hidden)]


def _listed(
    context: dg.AssetExecutionContext, names: Names, detectors: Sequence[Detector]
) -> Materialized:
    with published(context, names) as service:
        shown = current_findings(service, detectors)
    preview = "\n".join(map(_line, shown)) or "No findings."
    return if_stale(context, materialized(context.asset_key, len(shown), preview, shown))


def _line(finding: Finding) -> str:
    has_stopped = finding.state == "stopped"
    text = finding.title if has_stopped else f"{finding.title}. {finding.suggested_action}"
    if finding.public_title:
        text = where_to_read(finding.public_title, finding.id)
    return f"- **{'stopped' if has_stopped else finding.severity}**: {markdown_text(text)}"
