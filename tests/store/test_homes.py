"""A project has one archive, wherever a command starts and whatever its environment."""

import shutil

import pytest

from forge_assets import ForgeAssetsError, Project
from tests.logs import Logs, ago, column


def bugs(folder):
    return column(Project(folder), "SELECT name FROM bugs")


def archive_a_bug(logs):
    path = logs.bug("b1", ago(1))
    logs.project.refresh()
    path.unlink()


@pytest.fixture
def api(logs):
    """A project in a monorepo, with a bug that only its archive has."""
    logs.commit("start", files={"apps/api/lib/a.py": "a = 1\n", "apps/web/b.py": "b = 2\n"})
    archive_a_bug(Logs(logs.root / "apps/api"))
    return logs.root / "apps/api"


def test_a_subproject_is_found_from_below_and_after_a_clean(logs, api):
    assert bugs(api / "lib") == ["b1"]
    logs.git("clean", "-xdf")
    assert (bugs(api / "lib"), bugs(logs.root / "apps/web")) == (["b1"], [])


def test_a_subproject_that_is_moved_without_git_keeps_its_archive(api):
    assert bugs(api.rename(api.with_name("server"))) == ["b1"]


@pytest.mark.parametrize("committed", [False, True])
def test_a_rename_that_left_the_cache_behind_keeps_the_archive(logs, api, committed):
    (logs.root / "server").mkdir()
    logs.git("mv", "apps/api/lib", "server/lib")
    if committed:
        logs.commit("move")
    assert bugs(logs.root / "server/lib") == ["b1"]


def test_a_copy_of_a_subproject_is_another_project(api):
    assert bugs(shutil.copytree(api, api.with_name("copy"))) == []


@pytest.mark.parametrize("with_git", [True, False])
def test_a_chosen_data_folder_is_remembered(logs, tmp_path, monkeypatch, with_git):
    if with_git:
        logs.commit("start")
    monkeypatch.setenv("FORGE_ASSETS_DATA", str(tmp_path / "data"))
    archive_a_bug(logs)
    monkeypatch.delenv("FORGE_ASSETS_DATA")
    assert bugs(logs.root) == ["b1"]
    (tmp_path / "data").rename(tmp_path / "moved")
    with pytest.raises(ForgeAssetsError, match="which is gone"):
        bugs(logs.root)
    monkeypatch.setenv("FORGE_ASSETS_DATA", str(tmp_path / "moved"))
    logs.project.refresh()
    monkeypatch.delenv("FORGE_ASSETS_DATA")
    assert bugs(logs.root) == ["b1"]


@pytest.mark.parametrize("first", ["", "data"])
def test_a_second_data_folder_is_refused(logs, tmp_path, monkeypatch, first):
    logs.commit("start")
    monkeypatch.setenv("FORGE_ASSETS_DATA", first and str(tmp_path / first))
    archive_a_bug(logs)
    monkeypatch.setenv("FORGE_ASSETS_DATA", str(tmp_path / "other"))
    with pytest.raises(ForgeAssetsError, match="this project's archive is in"):
        bugs(logs.root)
    assert not (tmp_path / "other").exists()
