import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.records import SessionRecord
from forge_assets.agents.sharing.local_paths import LocalPaths
from forge_assets.agents.steps.paths import Checkout, ProjectPaths
from forge_assets.code.files import FileNames
from tests.logs import NOW


def shared(text, root="/Users/ann/my app"):
    paths = ProjectPaths([Checkout(root, "sure")], FileNames([], Path(root)))
    session = SessionRecord("log", "s", "log", "codex", NOW, NOW, root, root)
    return re.sub(r"\[outside]/\w{6}", "OUT", LocalPaths(paths, [session], []).text(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see /Users/ann/my app/src/a.py:12.", "see src/a.py:12."),
        ("cd '/Users/ann/my app' && ls", "cd '.' && ls"),
        ('cat "/Users/ann/Tax Returns/2025 final.pdf"', 'cat "OUT"'),
        ("PATH=/opt/x:~/y cc -I/usr/include/z", "PATH=OUT:OUT cc -IOUT"),
        ("open file:///tmp/a.html and $HOME/.ssh/config", "open OUT and OUT"),
        (r"cat /srv/My\ Docs/a.txt /Users/ann/my\ app/b.txt", "cat OUT b.txt"),
        (r"type C:\Users\bob\a.txt", "type OUT"),
        ("read /clients/acme/terms.md", "read OUT"),
        ("/opt/homebrew/bin/go test 2>/dev/null", "go test 2>/dev/null"),
        ("/review GET /api/users </div> s/home/x/", "/review GET /api/users </div> s/home/x/"),
        (
            "https://x.example/home/a.html src/home/b.ts",
            "https://x.example/home/a.html src/home/b.ts",
        ),
    ],
)
def test_paths_in_text(text, expected):
    assert shared(text) == expected


def test_a_windows_checkout_becomes_relative():
    assert shared(r"type C:\Users\ann\app\src\a.py", "C:/Users/ann/app") == "type src/a.py"


@given(st.text(" \n\"'=:(-.\\nI/a", max_size=6), st.sampled_from(["", "/notes", "/my app/../x"]))
def test_the_home_folder_is_never_left(before, after):
    assert "ann" not in shared(f"{before}/Users/ann{after}")
