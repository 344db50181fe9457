"""`forge-assets ui`, from start to stop. It is one test, so that Dagster starts once."""

import http.client
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from forge_assets import Project
from tests import browser
from tests.logs import ago, column, passed

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="It needs SIGINT and ps."),
]

RUNS = "{runsOrError {... on Runs {results {jobName status tags {key}}}}}"
TICKS = """{sensorOrError(sensorSelector: {sensorName: "sources_changed",
    repositoryName: "__repository__", repositoryLocationName: "forge-assets"})
    {... on Sensor {sensorState {ticks(limit: 5) {timestamp skipReason}}}}}"""


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(1)
    return found


def parents():
    """The parent of each live process."""
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,stat="], text=True)
    rows = map(str.split, listing.splitlines())
    return {int(pid): int(parent) for pid, parent, state in rows if not state.startswith("Z")}


def descendants(pid, parent_of):
    children = {child for child, parent in parent_of.items() if parent == pid}
    return children.union(*(descendants(child, parent_of) for child in children))


class Ui:
    def __init__(self, root):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        arguments = ["ui", "--project", str(root), "--port", str(self.port)]
        self.process = subprocess.Popen(
            [sys.executable, "-m", "forge_assets", *arguments], stdout=subprocess.PIPE, text=True
        )

    def query(self, text):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as server:
            body = json.dumps({"query": text})
            server.request("POST", "/graphql", body, {"Content-Type": "application/json"})
            return json.load(server.getresponse())["data"]

    def runs(self):
        """What started each run, once it has succeeded. A stand-up at 09:00 is left out."""
        starters = []
        for run in self.query(RUNS)["runsOrError"]["results"]:
            assert run["status"] != "FAILURE", run
            if run["jobName"] != "standup":
                tags = {tag["key"].removeprefix("dagster/") for tag in run["tags"]}
                starter = next(iter(tags & {"sensor_name", "backfill"}), "command")
                starters.append(starter if run["status"] == "SUCCESS" else "unfinished")
        return starters

    def is_idle_since(self, moment):
        ticks = self.query(TICKS)["sensorOrError"]["sensorState"]["ticks"]
        return any(
            tick["timestamp"] > moment and tick["skipReason"] == "No source has changed."
            for tick in ticks
        )

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        return self.process.wait(60)


@pytest.fixture
def ui(logs):
    browser.chromium()  # skip before the slow start
    logs.write("forge-assets.toml", "[sensor]\nsettle_seconds = 1\nmin_interval_seconds = 1\n")
    logs.run("Phase-1", ago(2), passed())
    started = Ui(logs.root)
    with started.process:
        try:
            yield started
        finally:
            started.stop()


def backfill(url, first, last):
    with browser.page() as page:
        page.goto(f"{url}/asset-groups")
        for group in ("ingest", "delivery", "agents", "graph", "detectors", "reports"):
            page.get_by_text(group, exact=True).first.wait_for()
        # The page draws only what is in view, so this looks at a small part of the graph.
        page.goto(
            f"{url}/assets/table/occurrences?view=lineage&lineageScope=upstream&lineageDepth=1"
        )
        for upstream in ("record_occurrences", "turns"):
            page.get_by_text(upstream, exact=True).first.wait_for()
        page.goto(f"{url}/assets/digest")
        page.get_by_role("button", name="Materialize").first.click()
        days = page.get_by_role("dialog").get_by_role("textbox").first
        days.fill(f"[{first}...{last}]")
        days.press("Enter")
        with page.expect_response(
            lambda r: "launchPartitionBackfill" in (r.request.post_data or "")
        ):
            page.get_by_role("button", name="Launch backfill").click()


def materialize_all(ui, days):
    """What the button of that name launches. No model is set, so no story is written."""
    keys = [node["assetKey"] for node in ui.query("{assetNodes {assetKey {path}}}")["assetNodes"]]
    assets = ", ".join(f"{{path: {json.dumps(key['path'])}}}" for key in keys)
    chosen = f"assetSelection: [{assets}], partitionNames: {json.dumps([*map(str, days)])}"
    launch = f"launchPartitionBackfill(backfillParams: {{{chosen}}})"
    [launched] = ui.query(
        f"mutation {{{launch} {{... on LaunchBackfillSuccess {{backfillId}}}}}}"
    ).values()
    lookup = f'partitionBackfillOrError(backfillId: "{launched["backfillId"]}")'

    def outcome():
        [found] = ui.query(f"{{{lookup} {{... on PartitionBackfill {{status}}}}}}").values()
        return found["status"] != "REQUESTED" and found["status"]

    return wait_for(outcome)


def test_the_ui_follows_the_logs_backfills_and_stops(ui, logs):
    assert ui.url in ui.process.stdout.readline()
    wait_for(lambda: ui.runs() == ["sensor_name"])

    logs.run("Phase-2", ago(1), passed())
    wait_for(lambda: ui.runs() == ["sensor_name"] * 2)
    assert column(Project(logs.root, refresh=False), "SELECT count(*) FROM runs") == [2]

    today = datetime.now(UTC).date()
    days = [today - timedelta(back) for back in (12, 11, 10)]
    backfill(ui.url, days[0], days[-1])
    done = logs.process("graph", "rebuild")
    assert done.returncode == 0, done.stderr
    expected = ["backfill", "command", "sensor_name", "sensor_name"]
    wait_for(lambda: sorted(ui.runs()) == expected)
    saved = {path.stem for path in (logs.root / ".forge" / "digests").glob("*.json")}
    assert saved >= {day.isoformat() for day in days}

    assert materialize_all(ui, days) == "COMPLETED_SUCCESS"
    expected = sorted(ui.runs())

    # The sensor has now seen all that those runs wrote, and has requested nothing.
    written = time.time()
    wait_for(lambda: ui.is_idle_since(written))
    assert sorted(ui.runs()) == expected

    started = descendants(ui.process.pid, parents())
    assert started
    assert ui.stop() == 0
    wait_for(lambda: not started & parents().keys(), seconds=5)
