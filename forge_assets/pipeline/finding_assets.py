"""An asset for each detector, one for all their findings, and one for the verdicts on rules."""

from collections.abc import Iterator, Sequence
from typing import Any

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
from forge_assets.pipeline.metadata import COLUMN_SCHEMA, Materialized, markdown_table, materialized
from forge_assets.pipeline.resources import project_asset
from forge_assets.pipeline.staleness import if_stale
from forge_assets.pipeline.table_assets import published

FINDING_COLUMNS = {f.encode_name: getattr(f.type, "__name__", "str") for f in fields(Finding)}
_RULE_COLUMNS = "verdict path line text since tokens applied broken before after".split()
_MOST_RULES_SHOWN = 100


def finding_assets(names: Names) -> Iterator[dg.AssetsDefinition]:
    deps = [names.key("snapshot"), names.table(Occurrence), names.table(Chance)]
    for detector in DETECTORS:
        key, doc, version = names.finding(detector), detector.doc, detector.version
        yield _findings(names, [detector], key, "detectors", doc, deps=deps, code_version=version)
    key, doc = names.key("findings"), "The findings of the last 30 days."
    yield _findings(names, DETECTORS, key, "reports", doc, deps=map(names.finding, DETECTORS))


def _findings(
    names: Names, shown: Sequence[Detector], key: dg.AssetKey, group: str, doc: str, **options: Any
) -> dg.AssetsDefinition:
    schema = dg.TableSchema([dg.TableColumn(*column) for column in FINDING_COLUMNS.items()])

    @project_asset(names, key, group, doc, metadata={COLUMN_SCHEMA: schema}, **options)
    def findings(context: dg.AssetExecutionContext) -> Materialized:
        with published(context, names) as service:
            found = current_findings(service, shown)
        preview = "\n".join(map(_line, found)) or "No findings."
        return if_stale(context, materialized(key, len(found), preview, found))

    return findings


def rules_asset(names: Names) -> dg.AssetsDefinition:
    key, deps = names.key("rules"), [names.key("findings")]
    doc = "Each rule of the instruction files, with a verdict on its effect."
    schema = dg.TableSchema([*map(dg.TableColumn, _RULE_COLUMNS)])

    @project_asset(names, key, "reports", doc, deps=deps, metadata={COLUMN_SCHEMA: schema})
    def rules(context: dg.AssetExecutionContext) -> Materialized:
        with published(context, names) as service:
            judged = current_rules(service)
        rows = [[dict(row)[name] for name in _RULE_COLUMNS] for row in judged.rows]
        table = markdown_table(_RULE_COLUMNS, rows[:_MOST_RULES_SHOWN])
        return if_stale(context, materialized(key, len(rows), table, rows, tokens=judged.tokens))

    return rules


def current_rules(service: GraphService) -> Rules:
    window = Window(LONG_AGO, now())
    return service.read(lambda graph: judge_rules(graph, window), window.end)


def current_findings(service: GraphService, detectors: Sequence[Detector]) -> list[Finding]:
    window = Window.ending(now(), FINDINGS_SPAN)
    hidden = service.hidden(window.end)
    found = service.read(lambda g: findings_in(g, window, hidden, detectors), window.end)
    return [finding for finding in found if not finding.is_among(hidden)]


def _line(finding: Finding) -> str:
    has_stopped = finding.state == "stopped"
    text = finding.title if has_stopped else f"{finding.title}. {finding.suggested_action}"
    if finding.public_title:
        text = where_to_read(finding.public_title, finding.id)
    return f"- **{'stopped' if has_stopped else finding.severity}**: {markdown_text(text)}"
