import json
import re
import subprocess
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from statistics import median

import pytest

from forge_assets.demo import MIN_PLANS, TRANSCRIPTS, generate, planted, product
from forge_assets.demo.timeline import build_story
from forge_assets.demo.writers.runs import KEPT_RUNS

NOW = datetime(2026, 6, 30, 18, tzinfo=UTC)
DAY = timedelta(days=1)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    generate(folder, plans=30, now=NOW)
    return folder


def git(root, *args):
    return subprocess.check_output(["git", *args], cwd=root, encoding="utf-8").strip()


def files(root):
    paths = (path.relative_to(root) for path in root.rglob("*") if path.is_file())
    # Transcripts name the root, both in their folder and in their text.
    folder = str(root.resolve())
    slug, quoted = re.sub("[^A-Za-z0-9]", "-", folder)[:200], json.dumps(folder)[1:-1].encode()
    return {
        str(path).replace(slug, ""): (root / path).read_bytes().replace(quoted, b"")
        for path in paths
        if path.parts[0] != ".git"
    }


def load(path):
    return json.loads(path.read_bytes())


def test_output_is_the_same_whatever_the_git_settings(root, tmp_path, monkeypatch):
    (tmp_path / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    with monkeypatch.context() as patch:
        patch.setenv("HOME", str(tmp_path))
        patch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
        patch.setenv("GIT_DEFAULT_HASH", "sha256")
        generate(tmp_path / "again", plans=30, now=NOW)
    assert files(tmp_path / "again") == files(root)
    assert git(tmp_path / "again", "rev-parse", "HEAD") == git(root, "rev-parse", "HEAD")


def test_repository_is_sound_and_clean(root):
    git(root, "fsck", "--strict")
    assert git(root, "status", "--porcelain", "--branch") == "## main"


def test_logged_shas_name_the_slice_commits(root):
    subjects = dict(line.split(" ", 1) for line in git(root, "log", "--format=%H %s").splitlines())
    results = [load(path) for path in root.glob(".forge/runs/*/slice-*.json")]
    commits = [result["autoCommit"] for result in results if result["status"] == "passed"]
    assert commits
    assert all(subjects[commit["sha"]] == commit["message"] for commit in commits)


def test_ledgers_agree_with_the_newest_run_folders(root):
    forge = root / ".forge"
    activity = [json.loads(x) for x in (forge / "team-activity.jsonl").read_bytes().splitlines()]
    costs = {row["date"]: row["total_cost_usd"] for row in load(forge / "cost-history.json")}
    assert len(activity) == len(costs) > len(list(forge.glob("runs/*/run.json"))) == KEPT_RUNS
    for row in activity[-KEPT_RUNS:]:
        summary = load(forge / "runs" / row["run_id"] / "summary.json")
        assert summary["cost"]["total_cost_usd"] == costs[summary["endTime"]] == row["cost_usd"]
    performance = load(forge / "model-performance.json")
    assert sum(row["cost_usd"] for row in performance) == pytest.approx(sum(costs.values()))


def test_nothing_is_dated_after_now(root):
    logged = re.findall(r"\d{4}-\d\d-\d\dT[\d:.]+Z", b"".join(files(root).values()).decode())
    committed = git(root, "log", "--format=%cI").split()
    assert max(map(datetime.fromisoformat, logged + committed)) <= NOW


def test_transcripts_lead_to_real_commits_and_hold_the_planted_trouble(root):
    commits = git(root, "log", "--abbrev=7", "--format=%ct [main %h] %s").splitlines()
    failures, costs = [], []
    for path in (root / TRANSCRIPTS).glob("projects/*/*.jsonl"):
        lines = [json.loads(x) for x in path.read_bytes().splitlines()]
        assert [x["parentUuid"] for x in lines] == [None, *(x["uuid"] for x in lines[:-1])]
        if isinstance(lines[-2]["message"]["content"], str):  # the person answered the report
            lines = lines[:-2]
        results = [x["message"]["content"][0] for x in lines[2::2]]
        at = datetime.fromisoformat(lines[-3]["timestamp"])
        assert f"{at.timestamp():.0f} {results[-1]['content']}" in commits
        failures += [x["content"] for x in results if x["is_error"]]
        cached = sum(x["message"]["usage"]["cache_read_input_tokens"] for x in lines[1::2])
        costs.append(cached * 0.3e-6)
    assert len(costs) == 14
    assert sorted(Counter(failures).values()) == [1, 2, 3, 3, 3, 3, 3, 5]
    assert sum(cost > 8 for cost in costs) == 1


def test_250_plans_make_a_year():
    story = build_story(plans=250, seed=1, now=NOW)
    assert len(story.plans) == 250
    assert sum(len(plan.slices) for plan in story.plans) == pytest.approx(1500, rel=0.1)
    assert len(story.runs) == pytest.approx(600, rel=0.1)
    assert len(story.commits) == pytest.approx(5000, rel=0.1)
    assert story.commits[0].at == NOW - 365 * DAY


def test_too_few_plans_are_refused(tmp_path):
    with pytest.raises(ValueError, match="at least 12 plans"):
        generate(tmp_path, plans=11)


@pytest.mark.parametrize("plans", [MIN_PLANS, 250])
@pytest.mark.parametrize("seed", range(5))
def test_planted_runs_survive_pruning(plans, seed):
    story = build_story(plans=plans, seed=seed, now=NOW)
    runs = story.runs[-KEPT_RUNS:]
    executions = [(run.plan.name, e) for run in runs for e in run.executions]

    stopped = {(plan, e.slice.id) for plan, e in executions if e.failure == planted.TYPE_ERROR}
    assert len(stopped) == 3
    assert len({plan for plan, _ in stopped}) == 2

    small = [e for _, e in executions if e.model == product.SMALL_MODEL]
    assert Counter(bool(e.failure) for e in small if e.slice.complexity <= 2) == {False: 8}
    assert Counter(bool(e.failure) for e in small if e.slice.complexity >= 7) == {True: 7, False: 1}

    passes = defaultdict(list)
    for plan, e in executions:
        passes[plan, e.slice.id].append(not e.failure)
    assert list(passes.values()).count([True, False, True]) == 1

    usual = median(e.premium_requests for _, e in executions)
    assert all(e.premium_requests >= 3 * usual for e in runs[-1].executions)
    assert NOW - DAY < runs[-1].plan.shipped_at < story.commits[-1].at <= NOW
