"""Fuzzed files, planted secrets and control characters."""

import os
import re
from contextlib import suppress
from random import Random

import pytest

from forge_assets.catalog import SOURCES
from forge_assets.engine.listing import list_files
from forge_assets.engine.source import BadRecordError
from forge_assets.model.table import Row
from forge_assets.store.workspace import Workspace
from tests.everything import write_everything
from tests.logs import NOW, stored_text
from tests.transcripts import opted_in

ODD_VALUES = [
    *b'null true -1 1e999 99999999999999999999999 "" [] {} [[]] [1]'.split(),
    *b'{"a":1} "\\ud83d" "\\u0000" "../.." "9999-12-31"'.split(),
    b'"' + b"a " * 9000 + b'"',
]
SECRET = "Zq8Lm2Xv7Rt4Kp9Wn3Hs6Yb1Dc5Fg0Ja4Ue7"
VALUE = re.compile(rb'(?<=: )(?:"[^"]*"|[\d.]+)|\[[^][]*\]|\{[^{}]*\}')


def mutated(data, rng):
    values = list(VALUE.finditer(data))
    start, end = sorted(rng.choices(range(len(data) + 1), k=2))
    if values and rng.random() < 0.7:
        value = rng.choice(values)
        return data[: value.start()] + rng.choice(ODD_VALUES) + data[value.end() :]
    filler = rng.choice(
        [b"", rng.randbytes(20), data[start:end] * 2, rng.choice(b"[{*`#>- \n|").to_bytes() * 3000]
    )
    return data[:start] + filler + data[rng.choice([start, end, len(data)]) :]


@pytest.fixture
def files(logs):
    write_everything(logs)
    assert opted_in(logs).stats().rejects == 0
    listing = list_files(Workspace.find(logs.root), SOURCES)
    assert all(listing.values())
    return [file for found in listing.values() for file in found if file.name != "git"]


def test_any_bytes_give_rows_or_rejects(files):
    rng = Random(1)
    for file in files:
        original = file.path.read_bytes()
        for _ in range(150):
            file.path.write_bytes(mutated(original, rng))
            file.rejects.clear()
            with suppress(BadRecordError):  # which ingest turns into a reject
                assert all(isinstance(row, Row) for row in file.read(file))


def test_whatever_is_read_links_into_a_graph_that_passes_its_checks(logs, files):
    rng, originals = Random(2), [file.path.read_bytes() for file in files]
    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "4"))):  # CI raises it
        for file, original in zip(files, originals, strict=True):
            file.path.write_bytes(mutated(original, rng))
        logs.project.refresh()
        assert logs.project.digest(as_of=NOW, since="90d").sections


def test_limits_hold_under_a_memory_cap(logs):
    resource = pytest.importorskip("resource")
    logs.write(".forge/incidents.jsonl", "[" * 5_000_000)
    logs.write(
        "docs/knowledge/a.yaml",
        "a: &a [x, x]\n"
        + "".join(
            f"k{n}: &k{n} [*{f'k{n - 1}' if n else 'a'}, *{f'k{n - 1}' if n else 'a'}]\n"
            for n in range(60)
        ),
    )
    os.truncate(logs.write("docs/plans/a.md", ""), 10**10)
    done = logs.cli(
        "rejects",
        "list",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9)),
    )
    assert [
        cause in done.stdout for cause in ("nested over", "100,000 values", "limit of 16 MB")
    ] == [True] * 3


def test_a_key_in_place_of_any_word_of_any_file_is_masked(files):
    leaks = set()
    for file in files:
        original = file.path.read_bytes()
        for word in re.finditer(rb"\w+", original):
            planted = original[: word.start()] + f"ghp_{SECRET}".encode() + original[word.end() :]
            file.path.write_bytes(planted)
            file.rejects.clear()
            with suppress(BadRecordError):
                rows = [*file.read(file), *file.rejects, *file.notices]
                if SECRET.lower() in repr(rows).lower():
                    leaks.add((file.name, original[: word.end()][-30:]))
    assert not leaks


def test_planted_secrets_and_control_characters_reach_no_file_and_no_output(
    logs, tmp_path, capfd, caplog
):
    write_everything(
        logs, f"MARK ghp_{SECRET} postgres://u:{SECRET}@db \x1b]0;x\x07\x1b[2J\x9b\u202e end"
    )
    logs.write(".forge/secrets.json", {"key": SECRET})
    logs.write(".forge/bugs/\x1b[2J.json", f'{{"bugId": "{SECRET}"')
    logs.bug(f"ghp_{SECRET}", NOW, affectedFiles=[f"postgres://u:{SECRET}@db/x"])
    logs.commit("Keep a key", files={f"ghp_{SECRET}.txt": "1"})
    opted_in(logs).export(tmp_path / "graph.json", to="json")
    commands = [
        "digest --since 900d",
        "why a.py",
        "rejects list",
        "transcripts search MARK",
        "graph query slice-history --slice 1 --since 900d",
        "knowledge context a.py",
        "commit-plan a.py",
        "stories wiki --no-ai",
    ]
    runs = [logs.cli(*words.split()) for words in commands] + [
        logs.cli("graph", "sql", "FROM nodes")
    ]
    shown = "".join(done.stdout + done.stderr for done in runs)
    shown += "".join([*capfd.readouterr(), *caplog.messages])
    assert ({done.returncode for done in runs}, shown.count("MARK") > 20) == ({0}, True)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", shown)
    assert SECRET not in shown + stored_text(logs) + (tmp_path / "graph.json").read_text()
