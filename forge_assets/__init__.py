"""One graph of delivery logs, agent transcripts and decisions.

The names below are the whole public API. Every submodule is internal.
"""

from forge_assets.model import VERSION as __version__
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import (
    Blame,
    Briefing,
    CommitPlan,
    Digest,
    Export,
    Finding,
    Forgotten,
    Health,
    Patterns,
    QueryRows,
    Recorded,
    Review,
    Rows,
    Section,
    Spend,
    Stats,
    StoryRun,
    Suppression,
    TranscriptsAdded,
    TranscriptStatus,
    Turns,
    Why,
)
from forge_assets.project import Project

__all__ = [
    "Blame",
    "Briefing",
    "CommitPlan",
    "Digest",
    "Export",
    "Finding",
    "ForgeAssetsError",
    "Forgotten",
    "Health",
    "Patterns",
    "Project",
    "QueryRows",
    "Recorded",
    "Review",
    "Rows",
    "Section",
    "Spend",
    "Stats",
    "StoryRun",
    "Suppression",
    "TranscriptStatus",
    "TranscriptsAdded",
    "Turns",
    "UsageError",
    "Why",
    "__version__",
]
