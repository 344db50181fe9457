"""What the benchmarks run on."""

import json
import re
import shutil
import subprocess
import time
from datetime import timedelta
from itertools import count
from random import Random

from forge_assets import Project
from forge_assets.demo import generate, product
from forge_assets.model.times import iso, now
from tests import samples
from tests.logs import Logs, passed
from tests.transcripts import Claude

CORPUS_BYTES = 500_000_000
_ID = re.compile(
    rb"\b[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-)|(?:(?<=msg_)|(?<=req_)|(?<=toolu_))\w{2}"
)
_runs = count()


def years(folder, number):
    generate(folder, plans=250 * number)
    return folder


def add_run(root):
    logs = Logs(root)
    logs.run(f"Bench-{next(_runs)}", now() - timedelta(minutes=5), passed("1"), passed("2"))
    logs.commit("More work", now(), {"bench.txt": str(now())})


def add_commit(root, path=None):
    """Commit a change to one file, or else a new file."""
    Logs(root).commit("More work", now(), {path or f"notes/{next(_runs)}.txt": str(now())})


def corpus(folder):
    """The Claude Code samples, copied with fresh ids until they make 500 MB."""
    names = ("claude-code-log", "entire-cli", "entire-graph", "git-sync")
    roots = [samples.unpack(f"transcripts/{name}.tar.gz", folder / "samples") for name in names]
    files = [path for root in roots for path in sorted((root / "projects").rglob("*.jsonl"))]
    parts = {path: _ID.split(path.read_bytes()) for path in files}
    found = {path: _ID.findall(path.read_bytes()) for path in files}
    size, copy = 0, 0
    while size < CORPUS_BYTES:
        copy += 1
        for number, path in enumerate(files):
            fresh = [
                b"%04x" % ((int(i, 16) + 4099 * copy) % 65536)
                if len(i) == 4
                else b"%02d%s" % (copy, i)
                for i in found[path]
            ]
            content = b"".join(a + b for a, b in zip(parts[path], [*fresh, b""], strict=True))
            target = folder / "claude" / "projects" / f"-copy-{copy}-{number}" / path.name
            target.parent.mkdir(parents=True)
            size += target.write_bytes(content)
            if size >= CORPUS_BYTES:
                break
    return folder / "claude"


def busy_team(folder, sessions=5000, commits_each=2):
    """A year of sessions of 60 calls, which edit and commit 3,000 files. Returns root and logs."""
    rng, root, logs, commits = Random(1), folder / "team", folder / "agents", []
    root.mkdir(parents=True)
    for number in range(sessions):
        start = now() - timedelta(days=365) * (1 - number / sessions) - timedelta(hours=1)
        log = Claude(Logs(root), f"session-{number}", start=start)
        for turn in range(commits_each):
            paths = [f"src/part{n % 60}/file{n}.py" for n in rng.sample(range(3000), 4)]
            subject = f"Rework part {number} of the service, step {turn}"
            for path in paths:
                log.prompt(f"Look at {path}, and make it do what the ticket says. " * 4)
                for _ in range(5):
                    log.call("Read", file_path=f"{root}/{path}").reply(output_tokens=90)
                log.edit(path).call("Bash", command=f"pytest -q {path} 2>&1 | tail -20")
            for command in ("git status", f"git commit -m '{subject}'"):
                log.call("Bash", command=command)
            at = iso(log.at - timedelta(seconds=5))
            dates = {"author_date": at, "commit_date": at}
            commits.append({"sha": subject, "subject": subject, "files": paths} | dates)
    samples.rebuild_history(root, commits)
    Logs(root).git("reset", "--quiet", "--hard")  # or a new commit would delete every file
    return root, logs


def add_turn(log):
    """Append a prompt, an edit of a file that the session has used, and a response."""
    lines = [json.loads(line) for line in log.read_bytes().splitlines()]
    last = next(line for line in reversed(lines) if line["type"] == "assistant")
    edited = re.findall(r'"file_path": ?"([^"]+)"', log.read_text())[-1]
    key = f"bench-{time.time()}"
    edit = {"type": "tool_use", "id": key, "name": "Edit", "input": {"file_path": edited}}
    usage = {"output_tokens": 9}
    reply = {"id": key, "model": "claude-opus-4-6", "content": [edit], "usage": usage}
    shared = {"sessionId": last["sessionId"], "cwd": last["cwd"], "timestamp": last["timestamp"]}
    turn = [
        {"type": "user", "uuid": key, "message": {"content": "One more thing"}},
        {"type": "assistant", "uuid": f"{key}-a", "parentUuid": key, "message": reply},
    ]
    with log.open("a") as file:
        file.writelines(json.dumps(shared | line) + "\n" for line in turn)


def records(folder, number):
    """A project with that many recorded decisions."""
    rng, areas = Random(1), list(product.SHARED_FILES)
    titles = [
        f"The {rng.choice(areas)} {rng.choice(product.TOPICS)} are kept for {n + 1} days by job {n}"
        for n in range(number)
    ]
    folder.mkdir()
    Project(folder).knowledge.record({"nodes": [{"type": "Decision", "title": t} for t in titles]})
    return folder


def ccusage(folder):
    """The command of the transcript peer, or None without npm."""
    if npm := shutil.which("npm"):
        subprocess.run(
            [npm, "install", "--silent", "--prefix", folder, "ccusage@20.0.24"], check=True
        )
        return [folder / "node_modules/.bin/ccusage", "claude", "daily", "--offline", "--json"]
    return None


def wipe(root):
    """Forget every build, but not the opt-in to transcripts."""
    for name in (".forge/assets", ".forge/assets-data/archive", ".git/forge-assets/archive"):
        shutil.rmtree(root / name, ignore_errors=True)
