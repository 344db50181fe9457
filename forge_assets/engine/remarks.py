"""Gathers what the readers had to say."""

from forge_assets.engine.source import ReadFile
from forge_assets.engine.step import Rows, step
from forge_assets.model.bookkeeping import Notice, Reject


@step(adds=(Reject, Notice), group="graph")
def reader_remarks(files: list[ReadFile]) -> Rows:
    """The rejects and notices of every source file that still exists."""
    return [remark for file in files for remark in (*file.rejects, *file.notices)]
