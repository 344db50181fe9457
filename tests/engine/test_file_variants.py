"""Files as people really save them give the same graph as clean ones."""

import json
import re
from datetime import datetime, timedelta, timezone

import pytest

from forge_assets import Project
from forge_assets.model.times import iso
from tests.logs import Logs, ago, failed, passed, whole_graph

TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+Z")
INDIA = timezone(timedelta(hours=5, minutes=30))


def times(spell):
    return lambda text: TIME.sub(lambda m: spell(datetime.fromisoformat(m[0])), text).encode()


VARIANTS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 with no bom": lambda text: text.encode("utf-16-be"),
    "windows code page": lambda text: text.encode("cp1252"),
    "blank lines": lambda text: ("\n" + text.replace("}\n", "}\n\n") + "\n\n").encode(),
    "windows paths": lambda text: re.sub(
        r'"(src|docs)/[^"]*', lambda m: m[0].replace("/", "\\\\"), text
    ).encode(),
    "key case": lambda text: re.sub(r'"\w+":', lambda m: m[0].upper(), text).encode(),
    "value case": lambda text: re.sub(
        r'"(passed|failed|open|high)"', lambda m: m[0].title(), text
    ).encode(),
    "numbers as strings": lambda text: re.sub(r'": (\d[\d.]*)', r'": "\1"', text).encode(),
    "offset dates": times(lambda at: at.astimezone(INDIA).isoformat(sep=" ")),
    "mail dates": times(lambda at: f"{at:%a, %d %b %Y %H:%M:%S} GMT"),
    "epoch dates": times(lambda at: f"{at.timestamp() * 1000:.0f}"),
    "javascript dates": times(
        lambda at: f"{at.astimezone(INDIA):%a %b %d %Y %H:%M:%S} GMT+0530 (IST)"
    ),
}


def write_project(root):
    logs = Logs(root)
    logs.plan("Phase-1-CAFÉ", "Menü\n**Files**: `src/menü.py`", "Pay")
    run = logs.run(
        "Phase-1-CAFÉ",
        ago(2),
        passed("1", attempts=2),
        failed("2", orphans={"files": ["src/é.py"]}),
    )
    attempt = "=== Slice 1: Menü ===\nWorker: claude\nModel: {}\n"
    retry = "--- GATE FAILED, RETRYING (attempt 2) ---\n"
    retry += "Gate command 'make' failed:\nno\n\n=== RETRY ATTEMPT 2 ===\n"
    logs.write(run / "slice-1-log.txt", attempt.format("small") + retry + attempt.format("mid"))
    logs.write(".forge/trajectories/Phase-1-CAF_/slice-1.md", "Kept it small.\nThen stopped.\n")
    logs.bug("b1", ago(1), severity="high", affectedFiles=["src/é.py"])
    logs.append(
        ".forge/incidents.jsonl", {"id": "i1", "capturedAt": iso(ago(1)), "files": ["src/a.py"]}
    )
    logs.append(".forge/drift-history.json", {"timestamp": iso(ago(1)), "score": 88})
    event = {
        "type": "slice-completed",
        "timestamp": iso(ago(1)),
        "plan": "B",
        "runId": "r",
        "sliceId": "1",
    }
    logs.append(".forge/runs/ci.jsonl", event)
    logs.write(
        ".forge/cost/c.json",
        {"timestamp": iso(ago(1)), "runId": "r", "sliceId": "1", "cost_usd": 0.5},
    )
    logs.write("forge-assets.toml", '[domains]\nfood = ["menü"]\n')
    return [path for path in root.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    write_project(root)
    graph = whole_graph(Project(root))
    assert (len(graph["attempts"]), graph["rejects"]) == (4, [])
    return graph


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_gives_the_clean_graph(tmp_path, clean, variant):
    for path in write_project(tmp_path):
        text = re.sub(r"\\u00..", lambda m: json.loads(f'"{m[0]}"'), path.read_text("utf-8"))
        path.write_bytes(VARIANTS[variant](text))
    assert whole_graph(Project(tmp_path)) == clean
