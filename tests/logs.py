"""Writes small projects in Plan Forge's formats, and runs the command on them."""

import io
import json
import os
import shutil
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta

import pytest

from forge_assets import Project, cli
from forge_assets.catalog import TABLES
from forge_assets.model.times import iso
from forge_assets.store.database import cursor

NOW = datetime(2026, 9, 30, 12, tzinfo=UTC)


def ago(days=0, **more):
    return NOW - timedelta(days=days, **more)


def passed(number="1", **fields):
    defaults = {"title": f"Step {number}", "model": "mid", "worker": "gh-copilot", "cost_usd": 0.1}
    return (
        {"sliceId": number, "status": "passed", "attempts": 1, "duration": 60_000}
        | defaults
        | fields
    )


def failed(number="1", command="npm test", **fields):
    gate = {"gateStatus": "failed", "failedCommand": command, "gateError": "Error: boom"}
    return passed(number, status="failed", attempts=2) | gate | fields


def command(*arguments, **options):
    """Runs the command in a process of its own. The options are those of `subprocess.run`."""
    options = {"capture_output": True, "encoding": "utf-8", "timeout": 300} | options
    return subprocess.run([sys.executable, "-m", "forge_assets", *map(str, arguments)], **options)


def invoke(*arguments, cwd="."):
    """Runs the command in this process, which spares its start-up. Not for use from threads."""
    words = ["forge-assets", *map(str, arguments)]
    stdin, out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8") for _ in range(3))
    with pytest.MonkeyPatch.context() as patch, chdir(cwd):
        patch.setattr(sys, "argv", words)
        patch.setattr(sys, "stdin", stdin)
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            cli.main()
    for stream in (out, err):
        stream.seek(0)
    return subprocess.CompletedProcess(words, ended.value.code or 0, out.read(), err.read())


def column(project, select):
    return [next(iter(row.values())) for row in project.sql(select, limit=100_000).rows]


def tuples(project, select):
    return [tuple(row.values()) for row in project.sql(select, limit=100_000).rows]


def whole_graph(project):
    """Every row of every table, but for how often a reject was tried."""
    selects = {t.table: "* EXCLUDE attempts" if t.table == "rejects" else "*" for t in TABLES}
    with project._service.pinned():
        return {t: tuples(project, f"SELECT {s} FROM {t} ORDER BY ALL") for t, s in selects.items()}


def file_text(path):
    """A file's bytes, and its rows if it is a table."""
    text = path.read_bytes().decode(errors="ignore")
    if path.suffix == ".parquet":
        with cursor() as database:
            text += f"\n{database.read_parquet(str(path)).fetchall()}"
    return text


def stored_text(logs):
    """Everything that we have written for a project, with compressed tables decoded."""
    ours = ("assets", "assets-data", "graph", "digests", "stories")
    folders = [logs.root / ".git/forge-assets", *(logs.root / ".forge" / name for name in ours)]
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return "\n".join(map(file_text, paths))


def section(digest, section_id):
    return next(section for section in digest.sections if section.id == section_id)


class Saved:
    """A project and what lies beside it, built once for several tests that each change it.

    It is put back in the same place, since transcripts and settings hold absolute paths.
    """

    def __init__(self, logs):
        self.root, self.folder = logs.root, logs.root.parent
        self.copy = shutil.copytree(self.folder, f"{self.folder}-saved", symlinks=True)

    def restored(self):
        shutil.rmtree(self.folder)
        shutil.copytree(self.copy, self.folder, symlinks=True)
        return Logs(self.root)


class Logs:
    def __init__(self, root):
        self.root = root
        self.warnings = []
        (root / ".forge").mkdir(parents=True, exist_ok=True)

    @property
    def project(self):
        return Project(self.root, on_warning=self.warnings.append)

    def cli(self, *arguments, **options):
        """In this process, unless an option says how to start another."""
        if options:
            return self.process(*arguments, **options)
        return invoke(*arguments, "--project", self.root)

    def process(self, *arguments, **options):
        return command(*arguments, "--project", self.root, **options)

    def json(self, *arguments):
        done = self.cli(*arguments, "--format", "json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def append(self, name, *records):
        path = self.root / name
        before = path.read_text() if path.exists() else ""
        return self.write(name, before + "".join(json.dumps(record) + "\n" for record in records))

    def extend(self, name, *records):
        path = self.root / name
        return self.write(
            name, [*(json.loads(path.read_text()) if path.exists() else []), *records]
        )

    def plan(self, name, *slices, folder="docs/plans"):
        parts = [s if s.startswith("#") else f"### Slice {n}: {s}" for n, s in enumerate(slices, 1)]
        return self.write(f"{folder}/{name}.md", "\n\n".join([f"# {name}", *parts]) + "\n")

    def run(self, plan, start, *results, size=None):
        """A finished run, with its folder and its ledger rows. Each slice takes a minute."""
        run_id = f"{iso(start).replace(':', '-').replace('.', '-')}_{plan}"
        ends = [start + timedelta(minutes=n) for n in range(1, len(results) + 1)]
        end, path = iso(start + timedelta(minutes=len(results), seconds=1)), f"docs/plans/{plan}.md"
        status = "failed" if any(r["status"] == "failed" for r in results) else "completed"
        cost = round(sum(r.get("cost_usd") or 0 for r in results), 2)
        head = {"plan": path, "startTime": iso(start), "sliceCount": size or len(results)}
        summary = head | {"endTime": end, "status": status, "sliceResults": results}
        events = [(iso(start), "run-started", head)]
        for at, result in zip(ends, results, strict=True):
            kind = "slice-failed" if result["status"] == "failed" else "slice-completed"
            events.append((iso(at), kind, result))
            row = {
                key: result.get(key)
                for key in ("sliceId", "model", "status", "attempts", "cost_usd")
            }
            row |= {
                "date": iso(at),
                "plan": plan,
                "sliceTitle": result["title"],
                "duration_ms": 60_000,
            }
            self.extend(".forge/model-performance.json", row)
        events.append((end, "run-completed", summary))
        lines = "".join(f"[{at}] {kind}: {json.dumps(data)}\n" for at, kind, data in events)
        self.write(f".forge/runs/{run_id}/events.log", lines)
        self.write(f".forge/runs/{run_id}/summary.json", summary)
        ledger = {"plan": path, "status": status, "duration_ms": 60_000 * len(results)}
        self.extend(".forge/cost-history.json", ledger | {"date": end, "total_cost_usd": cost})
        activity = {"timestamp": end, "run_id": run_id, "cost_usd": cost}
        self.append(
            ".forge/team-activity.jsonl", ledger | activity | {"slice_count": head["sliceCount"]}
        )
        return self.root / ".forge" / "runs" / run_id

    def bug(self, bug_id, at, **fields):
        record = {"bugId": bug_id, "discoveredAt": iso(at), "updatedAt": iso(at), "status": "open"}
        return self.write(f".forge/bugs/{bug_id}.json", record | fields)

    def git(self, *arguments, at=NOW):
        identity = {"NAME": "Dev", "EMAIL": "dev@example.com", "DATE": iso(at)}
        stamp = {
            f"GIT_{role}_{k}": v for role in ("AUTHOR", "COMMITTER") for k, v in identity.items()
        }
        options = {"check": True, "capture_output": True, "text": True, "env": os.environ | stamp}
        return subprocess.run(["git", "-C", self.root, *arguments], **options).stdout.strip()

    def commit(self, message, at=NOW, files=None):
        if not (self.root / ".git").exists():
            self.git("init", "-q", "-b", "main")
            self.write(".git/info/exclude", ".forge/\n")
        for name, content in (files or {}).items():
            self.write(name, content)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message, at=at)
        return self.git("rev-parse", "HEAD")
