"""One graph of delivery logs, agent transcripts and decisions.

The names below are the whole public API. Every submodule is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from forge_assets.model import VERSION as __version__

if TYPE_CHECKING:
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
        Patch,
        Patterns,
        QueryRows,
        Recorded,
        Review,
        Rows,
        Rules,
        Section,
        Sessions,
        Shared,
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
    "Patch",
    "Patterns",
    "Project",
    "QueryRows",
    "Recorded",
    "Review",
    "Rows",
    "Rules",
    "Section",
    "Sessions",
    "Shared",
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

if not TYPE_CHECKING:

    def __getattr__(name):
        """Names load on first use, so that the command can take over Ctrl-C at once."""
        for home in ("model.errors", "model.results", "project") if name in __all__ else ():
            if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*globals(), *__all__]
