"""The speeds that a user meets first, on a real team's records: a read, and the dashboard."""

import html
import random
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from statistics import median
from urllib.request import urlopen

from benchmarks import data
from benchmarks.timing import cli, row, timed
from tests.web.serving import served

VISITS = 8
"""Of each kind of page."""
_SETTLING_SECONDS = 10


def against_peers(root, logs, work):
    """Each tool reads the same Claude Code logs, and then totals their cost again."""
    subprocess.run([sys.executable, "-m", "venv", work / "peer"], check=True)
    subprocess.run([work / "peer/bin/pip", "install", "--quiet", "agentsview==0.46.1"], check=True)
    home, program = work / "peer-home", work / "peer/bin/agentsview"
    alone = [
        "env",
        f"HOME={home}",
        f"CLAUDE_CONFIG_DIR={logs}",
        f"CLAUDE_PROJECTS_DIR={logs}/projects",
    ]
    alone += [
        f"AGENTSVIEW_{s}" for s in ("NO_DAEMON=1", "TELEMETRY_ENABLED=0", "DISABLE_UPDATE_CHECK=1")
    ]
    ours, ccusage = cli(root, "spend", "--since", "3650d"), data.ccusage(work / "npm")
    usage = [program, "usage", "daily", "--all", "--offline", "--no-sync", "--json"]
    tools = {
        "forge-assets": [[ours], [ours]],
        "agentsview": [[[*alone, program, "sync"], [*alone, *usage]]] * 2,
        **({"ccusage": [[[*alone, *ccusage]]] * 2} if ccusage else {}),
    }
    runs = defaultdict(list)
    for _ in range(5):
        data.wipe(root)
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir()
        for name, reads in tools.items():
            for number, commands in enumerate(reads):
                seconds, megabytes = zip(*map(timed, commands), strict=True)
                runs[name, number].append((sum(seconds), max(megabytes)))
    seconds = {key: median(run[0] for run in each) for key, each in runs.items()}
    for number, work_done in enumerate(("First read", "The same with nothing changed")):
        measured = "; ".join(
            f"{name} {seconds[name, number]:.2f} s, {max(r[1] for r in runs[name, number]):.0f} MB"
            for name in tools
        )
        print(f"| {work_done}: entireio/cli | | {measured} | |", flush=True)


def pages(root):
    """Follows links at random from the home page, and asks for each address only once."""
    chance, seen, seconds = random.Random(1), set(), defaultdict(list)
    waiting = ["/", "/search?q=shadow+branch", "/search?q=test", "/plots"]
    with served(root) as site:
        time.sleep(_SETTLING_SECONDS)
        while waiting:
            address = waiting.pop(chance.randrange(len(waiting)))
            kind = re.match(r"/node\?id=\w+|[^?]*", address)[0] + "line" * ("line=" in address)
            embeds = re.search("in=(meaning|recall)", address)  # which is done only once
            if address not in seen and len(seconds[kind]) < VISITS and not embeds:
                seen.add(address)
                start = time.perf_counter()
                page = urlopen(site + address).read().decode()
                seconds[kind].append(time.perf_counter() - start)
                waiting += map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', page))
    groups = {
        "Dashboard: a day or a range that was not asked for before": seconds.pop("/"),
        "Dashboard: a review": seconds.pop("/review"),
        "Dashboard: every other page": [each for kind in seconds.values() for each in kind],
    }
    for name, each in groups.items():
        measured = f"median {median(each):.2f} s, slowest of {len(each)} {max(each):.2f} s"
        row(name, "0.5 s", measured, max(each) <= 0.5)
