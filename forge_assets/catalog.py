"""Every source and every step. The tables of a snapshot, and Dagster's assets, follow from them."""

from collections.abc import Callable

from forge_assets.agents import source as transcripts
from forge_assets.agents.steps.accounts import accounts, committers
from forge_assets.agents.steps.commit_evidence import commit_evidence
from forge_assets.agents.steps.commit_lines import commit_lines, first_day, hashed_commits
from forge_assets.agents.steps.facts import session_facts
from forge_assets.agents.steps.paths import checkouts, files_used
from forge_assets.agents.steps.people import people, signatures
from forge_assets.agents.steps.remarks import strays, unknown_line_types
from forge_assets.agents.steps.session_commits import (
    contested_commits,
    contested_session_commits,
    session_commits,
)
from forge_assets.agents.steps.totals import commit_links, sessions, workers
from forge_assets.code import git_log
from forge_assets.code.authors import authors
from forge_assets.code.files import files
from forge_assets.code.history import git_history
from forge_assets.code.landings import landings
from forge_assets.code.tables import Commit
from forge_assets.delivery import snapshot_json
from forge_assets.delivery.sources import (
    bugs,
    costs,
    drift,
    ledgers,
    plans,
    team_activity,
    trajectories,
)
from forge_assets.delivery.sources import incidents as incident_log
from forge_assets.delivery.sources import runs as run_logs
from forge_assets.delivery.sources import tool_calls as tool_call_log
from forge_assets.delivery.steps.bug_links import bug_fixes
from forge_assets.delivery.steps.bugs import linked_bugs
from forge_assets.delivery.steps.git_lookups import deleted_plans, line_counts
from forge_assets.delivery.steps.incidents import incidents
from forge_assets.delivery.steps.plans import current_plans
from forge_assets.delivery.steps.progress import progress
from forge_assets.delivery.steps.runs import runs
from forge_assets.delivery.steps.signals import drift_reports, meta_bugs, model_probes
from forge_assets.delivery.steps.slice_commits import changes, slice_commits
from forge_assets.delivery.tables import Bug
from forge_assets.detectors.inputs import binding_rules
from forge_assets.detectors.steps import record_occurrences, session_occurrences
from forge_assets.detectors.tables import Chance, Occurrence
from forge_assets.engine.remarks import reader_remarks
from forge_assets.engine.step import Catalog
from forge_assets.knowledge.sources import writings
from forge_assets.knowledge.sources.folders import ADRS, PLAN_NOTES, RECORDED
from forge_assets.knowledge.steps.adrs import adr_statements
from forge_assets.knowledge.steps.mentions import mentions
from forge_assets.knowledge.steps.plans import plan_statements, violations
from forge_assets.knowledge.steps.prescriptions import guide_changes, prescriptions
from forge_assets.knowledge.steps.recorded import recorded_edges, recorded_statements
from forge_assets.knowledge.steps.references import dead_references
from forge_assets.knowledge.steps.rule_history import rule_changes
from forge_assets.knowledge.steps.standing import standing
from forge_assets.knowledge.steps.writings import document_statements, instruction_rules
from forge_assets.memory.hook import IN_USE
from forge_assets.model.bookkeeping import Alias, Notice, Reject, StatusChange
from forge_assets.model.edges import Edge
from forge_assets.store.workspace import Workspace

SOURCES = (
    git_log.SOURCE,
    *(plans.SOURCE, run_logs.SOURCE, ledgers.SOURCE, costs.SOURCE, team_activity.SOURCE),
    *(trajectories.SOURCE, bugs.SOURCE, incident_log.SOURCE, drift.SOURCE, tool_call_log.SOURCE),
    transcripts.SOURCE,
    *(ADRS, PLAN_NOTES, RECORDED, writings.SOURCE),
)
# The runner finds their order. This one decides only whose rows come first in a shared table.
STEPS = (
    *(git_history, landings, authors, deleted_plans, line_counts, rule_changes),
    *(guide_changes, prescriptions),
    *(current_plans, runs, slice_commits, changes, progress, linked_bugs, bug_fixes, incidents),
    *(drift_reports, model_probes, meta_bugs),
    *(signatures, people, session_facts, sessions, checkouts, files_used, unknown_line_types),
    *(strays, first_day, hashed_commits, commit_lines),
    *(commit_evidence, contested_commits, session_commits, contested_session_commits),
    *(commit_links, committers, accounts, workers),
    *(instruction_rules, document_statements),
    *(adr_statements, plan_statements, violations, recorded_statements, mentions, recorded_edges),
    *(standing, dead_references, files, reader_remarks),
    *(binding_rules, session_occurrences, record_occurrences),
)
SHARED = (Commit, Bug, Edge, StatusChange, Alias, Reject, Notice, Occurrence, Chance)


def _after_refresh(catalog: Catalog, workspace: Workspace, warn: Callable[[str], None]) -> None:
    transcripts.look_after_shares(catalog, workspace, warn)
    if (workspace.cache / IN_USE).exists():
        from forge_assets.memory.hook_index import keep_current

        keep_current(catalog, workspace, warn)


CATALOG = Catalog(
    SOURCES,
    STEPS,
    SHARED,
    export=snapshot_json.write_snapshot_json,
    exported=snapshot_json.PATH,
    is_exported=snapshot_json.is_written,
    module=__name__,
    after_refresh=_after_refresh,
)
TABLES = CATALOG.tables
