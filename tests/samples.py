"""Unpacks the shared samples. A test that needs one skips where they are absent, except in CI."""

import json
import os
import subprocess
import tarfile
from datetime import datetime
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"
AS_OF = "2026-06-30T18:00:00Z"


def unavailable(why):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(why)


def sample(name):
    if not (SAMPLES / name).exists():
        unavailable(f"../shared/samples/{name} is absent")
    return SAMPLES / name


def unpack(name, folder):
    with tarfile.open(sample(name)) as archive:
        archive.extractall(folder, filter="data")
    return folder / Path(name).name.removesuffix(".tar.gz")


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def forge_written(folder):
    bundle = sample("forge-written/repo.bundle")
    subprocess.run(["git", "clone", "-q", bundle, folder / "shop"], check=True)
    unpack("forge-written/forge.tar.gz", folder / "shop")
    return folder / "shop"


def forge_public(name, folder):
    """Unpack a set and rebuild its history. Returns its root, and the new sha of each old one."""
    root = unpack(f"forge-public/{name}/{name}.tar.gz", folder)
    shas = rebuild_history(root, json_lines(root / "git-log.jsonl")[::-1])
    for path in (path for path in (root / ".forge").rglob("*") if path.is_file()):
        content = path.read_bytes()
        for old, new in shas.items():
            content = content.replace(old.encode(), new.encode())
        path.write_bytes(content)
    return root, shas


def rebuild_history(root, commits, *, is_binary=False):
    """Make a linear history from a log, oldest first. Files hold made-up content.

    Binary content has no lines, so it cannot show that an edit was thrown away.
    """
    stream = []
    for mark, commit in enumerate(commits, 1):
        message = f"{commit['subject']}\n\n{commit.get('body', '')}".encode()
        stream.append(f"commit refs/heads/main\nmark :{mark}\n".encode())
        for role, key in (("author", "author_date"), ("committer", "commit_date")):
            seconds = int(datetime.fromisoformat(commit[key]).timestamp())
            stream.append(f"{role} Dev <dev@example.com> {seconds} +0000\n".encode())
        stream.append(b"data %d\n%s\n" % (len(message), message))
        for path in commit.get("files") or [change["path"] for change in commit.get("numstat", [])]:
            content = f"{path} {mark}\n".encode() + b"\0" * is_binary
            stream.append(
                b"M 644 inline %s\ndata %d\n%s\n" % (path.encode(), len(content), content)
            )
    marks = root / ".git" / "marks"
    subprocess.run(["git", "init", "-q", "-b", "main", root], check=True)
    command = ["git", "-C", root, "fast-import", "--quiet", f"--export-marks={marks}"]
    subprocess.run(command, input=b"".join(stream), check=True)
    new = dict(line.split() for line in marks.read_text().splitlines())
    return {commit["sha"]: new[f":{mark}"] for mark, commit in enumerate(commits, 1)}
