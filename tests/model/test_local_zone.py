"""With no zone in the settings, a day is the user's."""

import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tests.transcripts import Claude, opted_in

LINE = "total = price_of(basket) + shipping"


@pytest.mark.parametrize(
    ("variable", "setting", "day"),
    [
        ("Pacific/Auckland", "", "2026-09-21"),
        (":Pacific/Auckland", "", "2026-09-21"),
        ("Pacific/Auckland", "UTC", "2026-09-20"),
        ("America/Lima", "", "2026-09-20"),
    ],
)
def test_days_follow_tz_unless_the_settings_name_a_zone(logs, monkeypatch, variable, setting, day):
    monkeypatch.setenv("TZ", variable)
    logs.write("forge-assets.toml", f'timezone = "{setting}"')
    log = Claude(logs, start=datetime(2026, 9, 20, 15, tzinfo=UTC)).prompt("sum").edit("a.py", LINE)
    logs.commit("Sum", log.reply(output_tokens=9).at, {"a.py": f"{LINE}\n"})
    spend = opted_in(logs).spend(by="day", since="3d", as_of="2026-09-22")
    assert [row["key"] for row in spend.rows if row["costUsd"]] == [day]
    assert day in logs.cli("blame", "a.py").stdout
    assert day in logs.cli("why", "a.py").stdout


@pytest.mark.skipif(sys.platform == "win32", reason="Windows reads these rules differently")
@pytest.mark.parametrize(
    ("variable", "offsets"),
    [
        ("JST-9", "+0900 +0900"),
        ("IST-5:30", "+0530 +0530"),
        ("CET-1CEST,M3.5.0,M10.5.0/3", "+0100 +0200"),
        ("", "+0000 +0000"),
        ("No/Where", "+0000 +0000"),
    ],
)
def test_a_rule_in_tz_gives_a_named_zone_that_keeps_the_same_time(variable, offsets):
    code = (
        "from datetime import datetime; from zoneinfo import ZoneInfo\n"
        "from forge_assets.model.settings import Settings\n"
        "zone, year = ZoneInfo(str(Settings().zone)), datetime.now().year\n"
        "print(*(f'{datetime(year, month, 9, tzinfo=zone):%z}' for month in (1, 7)))"
    )
    said = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"TZ": variable})
    assert said.decode().strip() == offsets
