"""Prints the figures in docs/performance.md. Times are medians of whole processes.

Each is measured in turn with its yardstick, so that both meet the same load. To run only some,
name their sections, as in `make bench SECTIONS="rebuild query"`.
"""

import asyncio
import compileall
import json
import os
import shutil
import sys
import time
from functools import cache
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from benchmarks import data
from benchmarks.headline import against_peers, pages
from benchmarks.timing import COMMAND, cli, row, timed, versus
from forge_assets import Project
from forge_assets.agents.discovery import NAMES
from forge_assets.demo.planted import HOT_FILE
from forge_assets.queries.canned import QUERIES
from forge_assets.store.personal import TranscriptFolder, changing_personal
from forge_assets.store.workspace import Workspace
from tests import samples
from tests.mcp.test_tools import connect

D = [sys.executable, "-c", "import duckdb"]
IMPORTS = [sys.executable, "-c", "import dagster, great_expectations"]
THREE_HOPS = {
    "start": {"type": "File", "path": HOT_FILE},
    "follow": ["touched<-Commit", "produced<-Slice", "found->Bug"],
    "return": ["Bug.id", "Slice.id", "Phase.id"],
}


def p95_ms(calls, rounds=30):
    times = []
    for call in calls * rounds:
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return quantiles(times[len(calls) :], n=20)[-1]


def query_times(root):
    """The p95 of the canned queries together, and of a traversal."""
    project = Project(root, refresh=False)
    subjects = {
        "slice": "4",
        "bug": project.sql("SELECT id FROM bugs").rows[-1]["id"],
        "phase": "Phase-10",
    }
    asks = [
        (q.name, {key: subjects[key] for key in subjects.keys() & {*q.needs, *q.takes}})
        for q in QUERIES
    ]
    canned = p95_ms(
        [lambda n=name, s=subject: project.query(n, limit=25, **s) for name, subject in asks]
    )
    return canned, p95_ms([lambda: project.traverse(THREE_HOPS)])


def in_process(root, span, target):
    canned, hops = query_times(root)
    measured = f"{canned:.0f} ms; traversal {hops:.0f} ms"
    row(
        f"Canned query or 3-hop traversal in process, p95, {span}",
        f"{target} ms",
        measured,
        max(canned, hops) <= target,
    )


@cache
def a_year(work):
    root = data.years(work / "year", 1)
    timed(cli(root, "graph", "stats"))
    return root


def query(work):
    in_process(a_year(work), "a year", 20)


def commands(work):
    root = a_year(work)
    reads = [("graph", "query", "hot-files"), ("patterns",), ("digest",)]
    for when, target, before, rounds in (
        ("nothing changed", 2, lambda: None, 11),
        ("after one new run", 5, lambda: data.add_run(root), 5),
    ):
        ratios = [versus(cli(root, *read), D, before, rounds)[1] for read in reads]
        measured = ", ".join(f"{ratio:.1f}" for ratio in ratios) + " D"
        row(
            f"`graph query`, `patterns`, `digest` on a year, {when}",
            f"{target} D",
            measured,
            max(ratios) <= target,
        )
    ratio = versus([COMMAND, "--version"], D, rounds=11)[1]
    print(f"| Start-up alone, `--version` | | {ratio:.1f} D | |")


def rebuild(work):
    root = a_year(work)
    command = cli(root, "graph", "rebuild")
    timed(command)  # the first also creates the Dagster instance
    for when, target, before in (
        ("nothing changed", 1.5, lambda: None),
        ("after one new run", 2, lambda: data.add_run(root)),
    ):
        seconds, ratio, _ = versus(command, IMPORTS, before, rounds=3)
        work_done = f"`graph rebuild` on a year, {when}, against importing its libraries"
        row(work_done, f"{target} times", f"{ratio:.1f} times ({seconds:.1f} s)", ratio <= target)


def ten_years(work):
    year = a_year(work)
    one = versus(cli(year, "graph", "stats"), D, lambda: data.wipe(year), rounds=3)[0]
    root = data.years(work / "ten", 10)
    seconds, megabytes = timed(cli(root, "graph", "stats"))
    measured = f"{seconds / one:.1f} times ({seconds:.1f} s), {megabytes:,.0f} MB"
    row(
        "First refresh of ten years, against one",
        "12 times, 2 GB",
        measured,
        seconds / one <= 12 and megabytes < 2000,
    )
    in_process(root, "ten years", 25)


def history(work):
    root, _ = samples.forge_public("plan-forge-history", work)
    _, ratio, megabytes = versus(cli(root, "graph", "stats"), D, lambda: data.wipe(root))
    row(
        "First refresh of `plan-forge-history`",
        "12 D, 330 MB",
        f"{ratio:.1f} D, {megabytes:.0f} MB",
        ratio < 12 and megabytes < 330,
    )


def corpus(work):
    folder, peer, root = data.corpus(work), data.ccusage(work / "npm"), work / "corpus-project"
    if peer is None:
        return print("| The corpus is not measured, as npm is missing | | | |")
    root.mkdir()
    opt_in(root, folder)
    peer, status = (
        ["env", f"HOME={work}", f"CLAUDE_CONFIG_DIR={folder}", *peer],
        cli(root, "transcripts", "status"),
    )
    seconds, ratio, megabytes = versus(status, peer, lambda: data.wipe(root))
    measured = f"{ratio:.1f} times ({seconds:.1f} s), {megabytes:.0f} MB"
    row(
        "First refresh of the corpus, against ccusage",
        "2 times, 600 MB",
        measured,
        ratio <= 2 and megabytes < 600,
    )
    return None


def opt_in(root, folder):
    with changing_personal(Workspace.find(root)) as personal:
        personal.transcripts = [TranscriptFolder(str(folder), [], True, True, [*NAMES])]


def against_unchanged(name, root, change, target):
    status = cli(root, "transcripts", "status")
    timed(status)
    seconds, ratio, megabytes = versus(status, status, change, rounds=9)
    row(
        f"{name}, against nothing changed",
        f"{target} times, 600 MB",
        f"{ratio:.1f} times ({seconds:.2f} s), {megabytes:.0f} MB",
        ratio <= target and megabytes < 600,
    )


def one_turn(name, root, logs, target):
    """The turn goes to the Claude Code session of middling size."""
    editing = [log for log in logs.rglob("*.jsonl") if b'"file_path"' in log.read_bytes()]
    log = sorted(editing, key=lambda path: path.stat().st_size)[len(editing) // 2]
    against_unchanged(f"One appended turn on {name}", root, lambda: data.add_turn(log), target)


@cache
def large_team(work):
    root, logs = data.busy_team(work)
    opt_in(root, logs)
    return root, logs


def turn(work):
    one_turn("5,000 sessions", *large_team(work), 4)


def commit(work):
    root, _ = large_team(work)
    for kind, path in (("changes", "src/part0/file0.py"), ("adds", None)):
        name = f"On 10,000 commits, one more that {kind} a file"
        against_unchanged(name, root, lambda path=path: data.add_commit(root, path), 2)


@cache
def entire_cli(work):
    """`CORPUS` names entireio/cli as `../shared/corpora/corpus.py build` lays it out."""
    if "CORPUS" not in os.environ:
        return print("| entireio/cli is not measured, as CORPUS is not set | | | |")
    copy = shutil.copytree(os.environ["CORPUS"], work / "real", symlinks=True)
    data.wipe(copy / "repo")
    shutil.rmtree(copy / "repo/.git/forge-assets", ignore_errors=True)
    listed = json.loads((samples.SAMPLES.parent / "corpora/corpora.json").read_text())
    Project(copy / "repo").transcripts.add(
        copy / "logs", checkouts=listed["entireio/cli"]["checkout"]
    )
    return copy / "repo", copy / "logs"


def memory(work):
    for name, found in (("entireio/cli", entire_cli(work)), ("5,000 sessions", large_team(work))):
        if found:
            data.wipe(found[0])
            seconds, megabytes = timed(cli(found[0], "transcripts", "status"))
            measured = f"{megabytes:.0f} MB ({seconds:.1f} s)"
            row(f"Peak memory of the first read of {name}", "400 MB", measured, megabytes < 400)


def real_team(work):
    if found := entire_cli(work):
        root, logs = found
        against_peers(root, logs, work)
        archive_size(root, logs)
        pages(root)
        lines(root, "cmd/entire/cli/explain_test.go")
        one_turn("entireio/cli", root, logs / "projects", 1.6)


def lines(root, path):
    status, count = cli(root, "transcripts", "status"), len((root / path).read_bytes().splitlines())
    for name, place, option in (("why", f"{path}:900", "-L900,900"), ("blame", path, "-w")):
        git = median(timed(["git", "-C", root, "blame", option, path])[0] for _ in range(5))
        seconds, ratio, _ = versus(cli(root, name, place), status, rounds=9)
        allowed = 2 * seconds / ratio + git
        work = f"`{name}` in a file of {count:,} lines of entireio/cli"
        target = f"Twice `transcripts status` plus git's blame: {allowed:.2f} s"
        row(work, target, f"{seconds:.2f} s", seconds <= allowed)


def archive_size(root, logs):
    kept, logged = (
        sum(path.stat().st_size for path in folder.rglob("*.*"))
        for folder in (Workspace.find(root).archive, logs)
    )
    row("Its archive, against its logs", "1/20", f"1/{logged / kept:.0f}", 20 * kept < logged)


def knowledge(work):
    async def ask(root):
        async with connect(root) as client:
            times = []
            for number in range(101):
                start = time.perf_counter()
                await client.call_tool(
                    "kg_query_natural", {"nlQuery": f"how long are {number} dock holds kept?"}
                )
                times.append(1000 * (time.perf_counter() - start))
            return quantiles(times[1:], n=20)[-1]

    p95 = asyncio.run(ask(data.records(work / "records", 1000)))
    row("`knowledge ask` through MCP, 1,000 records, p95", "25 ms", f"{p95:.0f} ms", p95 <= 25)


SECTIONS = {
    section.__name__: section
    for section in (
        *(query, commands, rebuild, ten_years, history, corpus),
        *(memory, real_team, turn, commit, knowledge),
    )
}

if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in SECTIONS]:
        sys.exit(f"There is no section {unknown[0]}. Choose from: {' '.join(SECTIONS)}")
    compileall.compile_dir("forge_assets", quiet=1)  # as an installer would
    print(f"D is {median(timed(D)[0] for _ in range(7)):.3f} s, on {os.cpu_count()} cores.\n")
    print("| Work | Target | Measured | Met |\n|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or SECTIONS:
            SECTIONS[name](Path(scratch))
