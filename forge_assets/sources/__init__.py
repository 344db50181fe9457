"""Every source. Internal."""

from forge_assets.agents import source as transcripts
from forge_assets.code import git_log as commits
from forge_assets.delivery.sources import (
    bugs,
    costs,
    drift,
    incidents,
    ledgers,
    plans,
    runs,
    team_activity,
    tool_calls,
    trajectories,
)
from forge_assets.knowledge.sources import folders as decisions

SOURCES = (
    plans.SOURCE,
    runs.SOURCE,
    ledgers.SOURCE,
    costs.SOURCE,
    team_activity.SOURCE,
    trajectories.SOURCE,
    bugs.SOURCE,
    incidents.SOURCE,
    drift.SOURCE,
    tool_calls.SOURCE,
    commits.SOURCE,
    transcripts.SOURCE,
    decisions.ADRS,
    decisions.PLAN_NOTES,
    decisions.RECORDED,
)
