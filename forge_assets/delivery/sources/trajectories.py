"""Reads the notes that workers leave about a passed slice."""

from collections.abc import Iterator

from forge_assets.delivery.sources.open_log import read_open_events
from forge_assets.delivery.sources.run_records import RUN_TABLES
from forge_assets.engine.source import Source, SourceFile, files_in
from forge_assets.model.table import Row
from forge_assets.text.masking import preview


class Trajectory(Row):
    table = "trajectories"
    key = ("plan_folder", "slice_id")
    plan_folder: str
    slice_id: str
    source: str
    note: str


def _read_note(file: SourceFile) -> Iterator[Trajectory]:
    folder, name = file.name.split("/")[-2:]
    if note := preview(file.prose(), 4000):
        yield Trajectory(folder, name[len("slice-") : -len(".md")], file.name, note)


SOURCE = Source(
    name="trajectories",
    doc="The worker's note on each passed slice, and open-format event logs.",
    tables=(Trajectory, *RUN_TABLES),
    find=files_in(".forge/trajectories", {"*/slice-*.md": _read_note, "*.jsonl": read_open_events}),
    module=__name__,
    folder=".forge/trajectories/",
)
