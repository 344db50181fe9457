"""A reader per format: a file in, rows and rejects out. Internal."""

from forge_assets.sources import (
    bugs,
    commits,
    costs,
    decisions,
    drift,
    incidents,
    ledgers,
    plans,
    runs,
    team_activity,
    tool_calls,
    trajectories,
    transcripts,
)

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
