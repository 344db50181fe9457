"""Four public ADR collections, with model-labelled questions and statement pairs."""

import os
from collections import Counter

import pytest

from forge_assets import Project
from forge_assets.knowledge.embedding import load_embedder
from tests import samples
from tests.logs import column, tuples

RECORDS = "FROM knowledge WHERE type = 'Decision'"
ANSWERS = {
    "beis-roda": (
        {"accepted": 38, "superseded": 4},
        {
            ("0022", "0008", False),
            ("0032", "0020", False),
            ("0034", "0006", False),
            ("0034", "0026", False),
            ("0015", "0006", True),
        },
    ),
    "govuk-aws": (
        {"accepted": 30, "proposed": 7, "superseded": 1},
        {("0015", "0004", False), ("0033", "0003", True)},
    ),
    "log4brains": ({"accepted": 16, "superseded": 1}, {("20201016", "20200926", False)}),
    "madr": ({"accepted": 18, "proposed": 1}, set()),
}


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decisions")
    return {name: Project(samples.unpack(f"decisions/{name}.tar.gz", folder)) for name in ANSWERS}


@pytest.fixture
def model():
    if isinstance(why := load_embedder(), str):
        samples.unavailable(why)


def number(node_id):
    return node_id.rpartition("/")[2].partition("-")[0]


@pytest.mark.parametrize("name", ANSWERS)
def test_records_statuses_and_supersessions(sets, name):
    edges = tuples(
        sets[name], "SELECT src, dst, rule = 'partial' FROM edges WHERE type = 'supersedes'"
    )
    pairs = {(number(src), number(dst), partial) for src, dst, partial in edges}
    assert (Counter(column(sets[name], f"SELECT status {RECORDS}")), pairs) == ANSWERS[name]
    assert sets[name].stats().rejects == 0


def test_the_listed_oddities(sets):
    beis, govuk, madr = sets["beis-roda"], sets["govuk-aws"], sets["madr"]
    superseded = column(beis, f"SELECT id {RECORDS} AND status = 'superseded'")
    assert [*map(number, superseded)] == ["0006", "0008", "0020", "0026"]
    assert [(number(r["id"]), r["inForce"]) for r in govuk.knowledge.chain("0003").rows] == [
        ("0003", True),
        ("0033", False),
    ]
    [(src, dst)] = tuples(govuk, "SELECT src, dst FROM edges WHERE rule = 'amends'")
    assert (number(src), number(dst)) == ("0017", "0010")
    assert column(govuk, f"SELECT length(body) > 50 {RECORDS} AND name LIKE '0039%'") == [True]
    assert column(madr, f"SELECT written_status {RECORDS} AND written_status IS NOT NULL") == [
        "on hold"
    ]
    losers = [
        row["title"] for row in madr.knowledge.explain("ADR-3").rows if row["type"] == "Alternative"
    ]
    assert (len(losers), "Write own MADR tooling" in losers) == (4, False)


def test_search_reaches_its_recall_and_rank(sets, model):
    recalls, ranks = [], []
    for case in samples.json_lines(samples.sample("decisions/questions.jsonl")):
        found = [
            row["source"]
            for row in sets[case["set"]].knowledge.ask(case["question"], limit=50).rows
        ]
        recalls.append(len(set(found[:5]) & set(case["relevant"])) / len(case["relevant"]))
        ranks.append(
            next((1 / n for n, source in enumerate(found, 1) if source in case["relevant"]), 0)
        )
    recall, rank = sum(recalls) / len(recalls), sum(ranks) / len(ranks)
    print(f"recall@5 {recall:.3f}, MRR {rank:.3f}")
    assert recall >= 0.95
    assert rank >= 0.85


@pytest.mark.parametrize("name", ["proposals", "contradictions"])
def test_check_returns_the_broken_rule_and_seldom_cries_conflict(tmp_path, model, name):
    cases = samples.json_lines(samples.sample(f"decisions/{name}.jsonl"))
    rules = sorted({case["existing"] for case in cases})
    (tmp_path / "AGENTS.md").write_text("".join(f"- {rule}\n" for rule in rules))
    knowledge, tally = Project(tmp_path).knowledge, Counter()
    for case in cases:
        broken = case["existing"] if case["label"] == "contradicts" else None
        tally["broken"] += bool(broken)
        for row in knowledge.check(case["proposed"]).rows:
            tally["returned"] += row["text"] == broken
            tally["right" if row["text"] == broken else "false"] += row["verdict"] == "conflict"
    print(len(cases), tally)
    assert tally["returned"] / tally["broken"] >= 0.90
    assert tally["right"] / (tally["right"] + tally["false"]) >= 0.80
    assert tally["false"] / len(cases) <= 0.05


@pytest.mark.parametrize(
    ("new", "old"), [("0027", "0005"), ("0030", "0019-use-data"), ("0031", "0019-use-public")]
)
def test_check_brings_up_an_undeclared_replacement(sets, model, new, old):
    [(title, body)] = tuples(
        sets["beis-roda"], f"SELECT title, body {RECORDS} AND name LIKE '{new}%'"
    )
    for proposal in (title, f"{title}\n{body}"):
        assert any(
            f"/{old}" in row["id"] for row in sets["beis-roda"].knowledge.check(proposal).rows
        )


def test_the_model_runtime_keeps_no_telemetry(model, logs, tmp_path):
    logs.json("knowledge", "record", "--title", "Uploads must not exceed 10 MB")
    (home := tmp_path / "home").mkdir()
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ORT_")}
    done = logs.cli("knowledge", "ask", "how big?", env=inherited | {"HOME": str(home)})
    assert (done.returncode, done.stderr, list(home.iterdir())) == (0, "", [])
