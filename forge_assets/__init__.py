"""One graph of delivery logs, agent transcripts and decisions.

The names below are the whole public API. Every submodule is internal.
"""

from forge_assets.model import VERSION as __version__
from forge_assets.model.errors import ForgeAssetsError, UsageError
from forge_assets.model.results import (
    Digest,
    Export,
    Finding,
    Health,
    Patterns,
    QueryRows,
    Rows,
    Section,
    Stats,
    Suppression,
)
from forge_assets.project import Project

__all__ = [
    "Digest",
    "Export",
    "Finding",
    "ForgeAssetsError",
    "Health",
    "Patterns",
    "Project",
    "QueryRows",
    "Rows",
    "Section",
    "Stats",
    "Suppression",
    "UsageError",
    "__version__",
]
