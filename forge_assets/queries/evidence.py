"""Says when an answer lacks evidence that transcripts could have given."""

from forge_assets.model.text import plural
from forge_assets.store.reader import Graph

_MAX_STRAYS = 3
_LACKING = """
SELECT count(*) AS n FROM sessions WHERE NOT has_evidence AND id = coalesce($session, id)
"""


def notes(*sentences: str | None) -> str | None:
    return " ".join(filter(None, sentences)) or None


def left_out(graph: Graph) -> str | None:
    """A note about the sessions that are probably the project's, but are not taken as such."""
    strays = graph.rows("SELECT folder, command FROM strays ORDER BY logs DESC, folder")
    named = [
        f"The sessions in {stray['folder']} are left out, but look like this project's. To take "
        f"them in, run `{stray['command']}`."
        for stray in strays[:_MAX_STRAYS]
    ]
    if more := len(strays) - len(named):
        named.append(f"`health` lists {plural(more, 'more such folder')}.")
    return notes(*named)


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
