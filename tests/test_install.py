"""The main job, from an installed package outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from tests import samples
from tools.generate import ROOT

UV = shutil.which("uv") or shutil.which("uv", path=ROOT / ".uv" / "bin")
REAL_ENVIRONMENT = dict(os.environ)  # the installer needs the user's index and cache settings
pytestmark = pytest.mark.skipif(UV is None, reason="needs uv, which `make test` installs")


def uv(*arguments):
    subprocess.run([UV, "--quiet", *arguments], check=True, env=REAL_ENVIRONMENT)


def wheel(folder):
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_main_job_runs_on_real_logs(tmp_path, package):
    """Dependencies are borrowed from this environment. `make try-install` gets them afresh."""
    project, _ = samples.forge_public("openbrain", tmp_path)
    target = tmp_path / "site"
    uv(
        "pip",
        "install",
        "--python",
        sys.executable,
        "--no-deps",
        "--target",
        target,
        package(tmp_path),
    )
    # With -S, the editable install of this checkout is out of reach.
    path = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    done = subprocess.run(
        [sys.executable, "-S", "-m", "forge_assets", "graph", "rebuild", "--format", "json"],
        cwd=project,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["nodes"]["Run"] == 2
