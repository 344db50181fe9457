import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.agents.sharing.local_paths import LocalPaths

FILES = ["src/a.py", "src/utils/index.ts", "app/settings/page.tsx", "b.txt"]


def shared(text, root="/Users/annlee/my app", **options):
    def inner(path):
        return (
            path.removeprefix(f"{root}/") if path.startswith(f"{root}/") else "." * (path == root)
        )

    text = LocalPaths([root], FILES).text(text, lambda path: inner(path) or None, **options)
    return re.sub(r"\[outside]/\w{6}", "OUT", text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("see /Users/annlee/my app/src/a.py:12.", "see src/a.py:12."),
        ("cd '/Users/annlee/my app' && ls", "cd '.' && ls"),
        ('cat "/Users/annlee/tax returns/2025 final"', 'cat "OUT"'),
        ("PATH=/opt/x:~/y cc -I/usr/include/z", "PATH=OUT:OUT cc -IOUT"),
        ("open file:///tmp/a.html and $HOME/.ssh/config", "open OUT and OUT"),
        (r"cat /srv/My\ Docs/a.txt /Users/annlee/my\ app/b.txt", "cat OUT b.txt"),
        (r"type C:\Users\bob\a.txt", "type OUT"),
        ("read /clients/acme/terms.md, then /clients/acme", "read OUT, then OUT"),
        ("/opt/homebrew/bin/go test 2>/dev/null", "go test 2>/dev/null"),
        ("like /srv/Big Bank/old notes/plan v2.md but shorter", "like OUT but shorter"),
        ("it is in /srv/Big Bank Ltd, I think", "it is in OUT, I think"),
        ("copy /tmp/out and then edit src/a.py", "copy OUT and then edit src/a.py"),
        (r"in C:\Program Files (x86)\Big Bank\tool.exe now", "in OUT now"),
        ("_/home/bo/bank/a.md_ and [it](</home/bo/big bank>)", "_OUT_ and [it](<OUT>)"),
        ("| **~/bank/a.md** | `D:/bank/q 1` |", "| **OUT** | `OUT` |"),
        (r"\\nas\bank\a.xlsx //nas/bank smb://nas/bank \\wsl$\Ubuntu\bank", "OUT OUT OUT OUT"),
        ("ls /d/bank /cygdrive/c/bank /mnt/c/bank", "ls OUT OUT OUT"),
        (r"%APPDATA%\bank $env:TEMP\bank", "OUT OUT"),
        ("cursor://file/C:/bank/a.py sqlite:////srv/bank.db", "OUT OUT"),
        ("?path=%2Fhome%2Fbo%2Fbank in -Users-bo-work-bank", "?path=OUT in OUT"),
        ("scp a box:/srv/bank/ box:~/bank", "scp a box:OUT box:OUT"),
        ("see ../bank/a.py and ../../Big Bank/b.md", "see OUT and OUT"),
        ("查看/home/bo/bank/a.md", "查看OUT"),
        ("/home/bo/Bo's bank/[id]/a.ts", "OUT"),
        ("-rw-r--r-- 1 annlee staff; AnnLee@laptop", "-rw-r--r-- 1 [user] staff; [user]@laptop"),
        ("http://localhost:5173/@fs/Users/annlee/bank/a.js", "http://localhost:5173/@fsOUT"),
    ],
)
def test_paths_in_text(text, expected):
    assert shared(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "/review GET /orders/12 </div> s/home/x/ /api/users /settings/profile",
        "https://x.example/home/a.html src/home/b.ts src/**/*.ts ${dir}/tmp/x",
        "import x from '../utils/index' // and/or /error/i; cd ../..",
        "git worktree add --no-home-dir 3 / 4",
    ],
)
def test_what_is_no_outside_path_stays(text):
    assert shared(text) == text


def test_in_a_command_only_a_quote_makes_words_one_path():
    command = 'GOCACHE=/tmp/c go install x.example/y && ls ~/"big bank"/a "$HOME"/bank'
    expected = 'GOCACHE=OUT go install x.example/y && ls OUT "OUT'
    assert shared(command, is_command=True) == expected


def test_a_windows_checkout_becomes_relative():
    assert shared(r"type C:\Users\ann\app\src\a.py", "C:/Users/ann/app") == "type src/a.py"


@given(st.text(" \n\"'=:(-.\\nI/a*_", max_size=6), st.sampled_from(["", "/notes", "/my app/../x"]))
def test_the_home_folder_is_never_left(before, after):
    assert "annlee" not in shared(f"{before}/Users/annlee{after}")
