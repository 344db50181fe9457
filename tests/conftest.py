import gc
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from forge_assets import Project
from forge_assets.pipeline.demo_project import make_demo
from tests import samples
from tests.logs import Logs
from tests.servers import FakeSlack, json_server

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

_OUTSIDE = (
    *("FORGE_ASSETS_", "SLACK_", "DAGSTER_", "GIT_", "OPENAI_", "XDG_"),
    *("CLAUDE_", "CODEX_", "GEMINI_", "COPILOT_", "OPENCODE_", "CURSOR_", "PI_"),
)

_IN_MEMORY = Path("/dev/shm")


def pytest_configure():
    """Every refresh writes and syncs dozens of files, so keep them in memory if there is room."""
    if "TMPDIR" in os.environ or not os.access(_IN_MEMORY, os.W_OK):
        return
    disk = os.statvfs(_IN_MEMORY)
    if disk.f_bavail * disk.f_frsize > 2 * 10**9 and not disk.f_flag & os.ST_NOEXEC:
        os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", str(_IN_MEMORY))


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the others run beside it."""
    items.sort(key=lambda item: item.path.name != "test_ui.py")


def pytest_collection_finish():
    """Spare the garbage collector from walking Dagster, pandas and the rest over and over."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(autouse=True, scope="session")
def scratch_home(tmp_path_factory):
    """No test may see the machine's own settings, tokens or agent records."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(_OUTSIDE)]:
            patch.delenv(name)
        # The embedding model is downloaded once, into the usual cache.
        patch.setenv(
            "HF_HUB_CACHE",
            os.environ.get("HF_HUB_CACHE", str(Path.home() / ".cache/huggingface/hub")),
        )
        home = str(tmp_path_factory.mktemp("home"))
        patch.setenv("TZ", "UTC")
        patch.setenv("HOME", home)
        patch.setenv("USERPROFILE", home)
        yield


@pytest.fixture
def logs(tmp_path):
    return Logs(tmp_path / "project")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The `forge-written` sample. Tests share it, so they must not change it."""
    project = Project(samples.forge_written(tmp_path_factory.mktemp("shop")))
    project.refresh()
    return project


@pytest.fixture(scope="session")
def empty(tmp_path_factory):
    """A project with no sources. Tests share it, so they must not add any."""
    return Logs(tmp_path_factory.mktemp("empty") / "project").project


@pytest.fixture
def slack(request, monkeypatch):
    """A stand-in for Slack, reached by a bot unless the test's parameter says `webhook`."""
    fake = FakeSlack()
    with json_server(fake) as url:
        variables = {"BOT_TOKEN": fake.TOKEN, "CHANNEL": "#team", "API_URL": f"{url}/api"}
        if getattr(request, "param", "bot") == "webhook":
            variables = {"WEBHOOK_URL": url + fake.HOOK}
        for name, value in variables.items():
            monkeypatch.setenv(f"SLACK_{name}", value)
        for name in ("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"):
            monkeypatch.delenv(name, raising=False)
        yield fake


def _new_demo(folder):
    make_demo(folder)
    return folder


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """A demo project that tests share, and must not change."""
    return _new_demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def own_demo(tmp_path):
    return _new_demo(tmp_path / "spokes")
