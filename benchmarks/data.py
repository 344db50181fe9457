"""What the benchmarks run on."""

import re
import shutil
import subprocess
from datetime import timedelta
from itertools import count
from random import Random

from forge_assets import Project
from forge_assets.demo import generate, product
from forge_assets.model.times import now
from tests import samples
from tests.logs import Logs, passed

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
    for name in (".forge/assets", ".forge/assets-data/archive", ".git/forge-assets"):
        shutil.rmtree(root / name, ignore_errors=True)
