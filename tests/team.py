"""Clones of one repository, each with a person and agent logs of its own."""

import subprocess

from tests.logs import Logs, ago, file_text


def origin(folder):
    logs = Logs(folder / "origin" / "app")
    logs.commit("Start", ago(30), {"src/app.py": "x = 1\n", "README.md": "# App\n"})
    return logs


def clone(source, folder, name, address=None):
    root = folder / name.split()[0].lower() / "app"
    subprocess.run(["git", "clone", "-q", "--shared", source, root], check=True)
    logs = Logs(root)
    logs.write(".git/info/exclude", ".forge/\n")
    logs.git("config", "user.name", name)
    logs.git("config", "user.email", address or f"{name.split()[0].lower()}@example.com")
    return logs


def shared_text(folder):
    """Every name and byte under a share, with its tables decoded."""
    paths = (path for path in folder.rglob("*") if path.is_file())
    return "\n".join(f"{path.relative_to(folder)}\n{file_text(path)}" for path in paths)
