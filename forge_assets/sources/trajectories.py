"""Reads the notes that workers leave about a passed slice."""

from collections.abc import Iterator

from forge_assets.model.table import Row
from forge_assets.sources.base import Source, SourceFile, files_in
from forge_assets.sources.masking import preview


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
    doc="The worker's note on each passed slice.",
    tables=(Trajectory,),
    find=files_in(".forge/trajectories", {"*/slice-*.md": _read_note}),
)
