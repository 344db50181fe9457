"""Reads the open log format's cost samples."""

from forge_assets.delivery.sources.open_log import CostRecord, read_costs
from forge_assets.delivery.sources.versions import versioned
from forge_assets.engine.source import Source, files_in

_read = versioned(read_costs)

SOURCE = Source(
    name="costs",
    doc="Cost samples in the open log format.",
    tables=(CostRecord,),
    find=files_in(".forge/cost", {"*.json": _read, "*.jsonl": _read}),
    module=__name__,
)
