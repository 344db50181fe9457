"""The user's time zone, as a name, which Dagster needs."""

import logging
import os
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_WEEK = 7 * 86_400


def local_zone() -> str:
    return _name(os.environ.get("TZ")).removeprefix("Etc/UTC") or "UTC"


@cache
def _name(variable: str | None) -> str:
    # A name is taken at its word, as Windows and slim images do not apply it to their clocks.
    with suppress(LookupError, ValueError, OSError):
        return ZoneInfo((variable or "").removeprefix(":")).key
    import tzlocal

    logging.getLogger("tzlocal").addHandler(logging.NullHandler())
    with suppress(LookupError, ValueError, OSError):
        if _fits(name := tzlocal.get_localzone_name() or "UTC"):
            return name
    # A rule such as `JST-9` has no name, nor has a host's file that is mounted in a container.
    names = sorted(available_timezones() - {"localtime"}, key=lambda n: ("Etc/" not in n, n))
    return next(filter(_fits, ["UTC", *names]), "UTC")


def _fits(name: str) -> bool:
    """Whether the zone has agreed with this machine's clock for the past year."""
    zone, now = ZoneInfo(name), int(time.time())
    moments = (datetime.fromtimestamp(now - weeks * _WEEK, zone) for weeks in range(53))
    return all(at.utcoffset() == at.astimezone().utcoffset() for at in moments)
