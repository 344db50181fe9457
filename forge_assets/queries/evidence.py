"""Says when an answer lacks evidence that transcripts could have given."""

import shlex

from forge_assets.model.text import plural
from forge_assets.store.reader import Graph

_LACKING = """
SELECT count(*) AS n FROM sessions WHERE NOT has_evidence AND id = coalesce($session, id)
"""


def add_command(folder: str, *options: str) -> str:
    return shlex.join(["forge-assets", "transcripts", "add", folder, *options])


def lacking_evidence(graph: Graph, session_id: str | None = None) -> str | None:
    """A note about one session, or about all of them."""
    count = graph.rows(_LACKING, session=session_id)[0]["n"]
    if not count:
        return None
    which = "this session" if session_id else plural(count, "session")
    return (
        f"No edited lines, command output, replies or pull requests are stored for {which}. "
        "To keep them from the logs that still exist, run `transcripts add DIR` with no options. "
        "`transcripts status` lists the folders."
    )
