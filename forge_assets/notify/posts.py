"""Posts each message at most once, by remembering what was sent."""

import shlex
from datetime import time, timedelta
from typing import Literal

import msgspec

from forge_assets.model.errors import ForgeAssetsError
from forge_assets.model.results import Digest, Values
from forge_assets.notify.blocks import digest_message
from forge_assets.notify.slack import InDoubtError, RefusedError, Slack
from forge_assets.store.files import Versioned, read_versioned, write_json
from forge_assets.store.workspace import Workspace

Outcome = Literal["posted", "updated", "already posted"]
_NOT_EDITABLE = ("cant_update_message", "edit_window_closed")


class _Post(msgspec.Struct):
    delivered: bool
    channel: str | None = None
    ts: str | None = None


class _Posts(Versioned, kw_only=True):
    posts: dict[str, _Post]


def post_digest(workspace: Workspace, slack: Slack, digest: Digest, again: bool = False) -> Outcome:
    """Two digests are the same if they end on the same date and span the same time."""
    start = digest.window_start.astimezone(workspace.settings.zone)
    whole_days = start.time() == time.min
    hours = round((digest.window_end - digest.window_start) / timedelta(hours=1))
    key = f"{start.date()}..{digest.date}" if whole_days else f"{digest.date}/{hours}h"
    try:
        return post_once(workspace, slack, key, digest_message(digest), again)
    except InDoubtError as doubt:
        raise ForgeAssetsError(
            f"It is uncertain whether Slack has the message: {doubt}. It was not sent twice. Look "
            f"in the channel, and if it is missing, run `{_command(workspace, digest)} --again`."
        ) from None


def _command(workspace: Workspace, digest: Digest) -> str:
    """The command that posts this very window, whenever and wherever it is run."""
    zone = workspace.settings.zone
    start, end = digest.window_start.astimezone(zone), digest.window_end.astimezone(zone)
    hours = (digest.window_end - digest.window_start + timedelta.resolution) / timedelta(hours=1)
    is_day = start.time() == time.min and start.date() == end.date()
    window = ["--date", digest.date] if is_day else ["--since", f"{hours:.10g}h"]
    window += ["--as-of", digest.date if end.time() == time.max else end.isoformat()]
    return shlex.join(
        ["forge-assets", "digest", "--project", str(workspace.root), *window, "--post"]
    )


def post_once(
    workspace: Workspace, slack: Slack, key: str, message: Values, again: bool = False
) -> Outcome:
    """Post a message, or update the one already posted under this key."""
    key = f"{slack.destination}/{key}"
    # The claim is stored first, so that a crash while posting leaves doubt and not a second post.
    earlier = _store(workspace, key, _Post(delivered=False), overwrite=again)
    if earlier and not again:
        if not earlier.delivered:
            raise InDoubtError("an earlier try was never confirmed")
        if not (earlier.channel and earlier.ts):
            return "already posted"
        try:
            slack.update(earlier.channel, earlier.ts, message)
            return "updated"
        except RefusedError as refusal:
            if refusal.cause in _NOT_EDITABLE:
                return "already posted"
            if refusal.cause != "message_not_found":  # one that was deleted is posted anew
                raise
        _store(workspace, key, _Post(delivered=False))
    try:
        channel, ts = slack.post(message)
    except RefusedError:
        _store(workspace, key, earlier if again else None)  # an earlier post still stands
        raise
    _store(workspace, key, _Post(True, channel, ts))
    return "posted"


def _store(
    workspace: Workspace, key: str, post: _Post | None, overwrite: bool = True
) -> _Post | None:
    """Set or clear a key, and return what it held."""
    path = workspace.state / "slack-posts.json"
    with workspace.locked():
        posts = (read_versioned(path, _Posts) or _Posts(posts={})).posts
        earlier = posts.pop(key, None)
        if overwrite or earlier is None:
            write_json(path, _Posts(posts=posts | ({key: post} if post else {})))
        return earlier
