"""A share is other people's input."""

import json
import random
import shutil

import duckdb
import pytest

from forge_assets.store.database import cursor
from forge_assets.store.files import digest_of
from tests.agents.sharing.test_sharing import KEY, busy
from tests.logs import Logs, column, stored_text, tuples
from tests.transcripts import Claude, opted_in
from tools.generate import ROOT

MANIFEST = "forge-assets-share.json"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    logs = Logs(tmp_path_factory.mktemp("ann") / "app")
    busy(logs)
    opted_in(logs).transcripts.share(logs.root.parent / "drive")
    return next((logs.root.parent / "drive").iterdir())


@pytest.fixture
def folder(written, tmp_path):
    return shutil.copytree(written, tmp_path / "drive" / "ann")


def table_file(folder, table):
    return next(folder.glob(f"{table}-*.parquet"))


def rewrite(folder, table, select):
    """Change a table as someone who knows the format could."""
    old, aside = table_file(folder, table), folder / "aside"
    with cursor() as database:
        database.execute(f"COPY ({select} FROM '{old}') TO '{aside}' (FORMAT parquet)")
    old.unlink()
    new = aside.rename(folder / f"{table}-{digest_of(aside.read_bytes())}.parquet")
    (folder / MANIFEST).write_text((folder / MANIFEST).read_text().replace(old.name, new.name))


def edit_manifest(folder, **changes):
    (folder / MANIFEST).write_text(
        json.dumps(json.loads((folder / MANIFEST).read_text()) | changes)
    )


def link_out(folder):
    inside = table_file(folder, "call_records")
    inside.symlink_to(inside.rename(folder.parents[1] / inside.name))


DAMAGE = {
    "has not synced yet": lambda f: table_file(f, "call_records").unlink(),
    "is damaged": lambda f: table_file(f, "call_records").write_bytes(b"PAR1"),
    "partly synced": lambda f: (f / MANIFEST).write_text('{"version": 1, "pro'),
    "is missing": lambda f: (f / MANIFEST).unlink(),
    "Upgrade forge-assets": lambda f: edit_manifest(f, version=2),
    "it is damaged": lambda f: edit_manifest(f, parts={"1": ["../../elsewhere.parquet"]}),
    "is a link": link_out,
    "columns of its table": lambda f: rewrite(f, "prompt_records", "SELECT 1 AS id"),
}


def test_a_damaged_or_half_synced_share_is_a_reject_and_loses_nothing(logs, folder, written):
    logs.project.transcripts.add(folder.parent)
    whole = logs.project.transcripts.status()
    for cause, damage in DAMAGE.items():
        damage(folder)
        [reject] = logs.project.rejects().rows
        assert cause in reject["cause"]
        assert logs.project.transcripts.status() == whole
        shutil.rmtree(folder)
        shutil.copytree(written, folder)
    assert (logs.project.rejects().rows, whole.tool_calls) == ([], 7)


def test_rows_are_masked_again_and_bad_ones_are_left_out(logs, folder):
    rewrite(folder, "prompt_records", f"SELECT * REPLACE ('use {KEY}\x1b[2J' AS text), 1 AS later")
    rewrite(folder, "usage_records", "SELECT * REPLACE (-5 AS input_tokens)")
    out = "[{'op': 'edit', 'path': '../../etc/passwd', 'succeeded': true}]"
    rewrite(folder, "call_records", f"SELECT * REPLACE (if(tool = 'Edit', {out}, files) AS files)")
    rewrite(folder, "session_records", "SELECT * REPLACE ('/home' AS checkout, '../x' AS source)")
    logs.project.transcripts.add(folder.parent)
    assert sorted(row["cause"] for row in logs.project.rejects().rows) == [
        "a row of call_records was left out: path leads out of the project",
        "a row of usage_records was left out: input_tokens is out of range",
    ]
    stored = stored_text(logs)
    assert [w for w in (KEY, "\\x1b", "passwd", "'/home'") if w in stored] == []
    assert column(logs.project, "SELECT source FROM sessions") == [f"{folder.as_posix()}/..-x"]


def test_no_value_in_a_share_stops_a_refresh(logs, written, tmp_path):
    values = [
        "NULL",
        "''",
        "-1",
        "'x'",
        "1e18::BIGINT",
        "TIMESTAMP '9999-01-01'",
        "repeat('a', 99999)",
    ]
    chance = random.Random(1)
    for number in range(60):
        folder = shutil.copytree(written, tmp_path / "drive" / f"copy{number}")
        table = chance.choice(
            ["session_records", "prompt_records", "call_records", "usage_records"]
        )
        name = chance.choice(duckdb.read_parquet(str(table_file(folder, table))).columns)
        rewrite(folder, table, f'SELECT * REPLACE ({chance.choice(values)} AS "{name}")')
    assert logs.project.transcripts.add(tmp_path / "drive").sessions >= 1
    assert len(logs.project.rejects().rows) > 10
    assert logs.project.patterns().total == 0


def test_minimal_drops_a_shares_evidence(logs, folder):
    logs.project.transcripts.add(folder.parent, minimal=True)
    stored = stored_text(logs)
    assert [word for word in ("PROMPT", "REPLY", "AGREED") if word in stored] == ["PROMPT"]


@pytest.mark.parametrize("name", ["share-1", "share-2"])
def test_a_share_written_by_a_release_is_read_whole(logs, name):
    """These are of 0.2 and 0.3. Never rewrite one; add another beside them for each release."""
    fixture = ROOT / "tests/fixtures" / name
    logs.project.transcripts.add(fixture / "share")
    for select, rows in json.loads((fixture / "expected.json").read_text()).items():
        assert [list(row) for row in tuples(logs.project, select)] == rows
    assert logs.project.rejects().rows == []


def test_a_link_in_a_shared_folder_leads_to_no_log(logs, folder):
    private = Claude(logs, "private").prompt("one")
    (folder.parent / "projects").symlink_to(private.folder / "projects")
    logs.project.transcripts.add(folder.parent)
    assert column(logs.project, "SELECT name FROM sessions") == ["session-1"]
