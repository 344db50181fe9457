"""Which files a command line changes, and with what text."""

import pytest

from forge_assets.agents.commands.effects import shell_changes

SWAP = """python3 - <<'END'
name = "cart.py"
old, text = None, open(name).read()
new = '''total = 2'''
with open(name, "w") as file:
    file.write(text.replace("total = 1", new))
print(open("other.py").read())
END"""


@pytest.mark.parametrize(
    ("command", "changes"),
    [
        (
            "sed -i '' -e 's/a/b/g' -e 's|c|d|' x.go y.go",
            [("x.go", "a\nc", "b\nd"), ("y.go", "a\nc", "b\nd")],
        ),
        ("perl -pi -e 's/(a)/$1b/' src/*.rb", [("src/*.rb", "", "")]),
        ("""echo 'x = "a > b"' >> c.py 2>&1""", [("c.py", "", 'x = "a > b"')]),
        (r"printf 'a\nb\n' | tee c.py >/dev/null", [("c.py", None, "a\nb\n")]),
        (
            "cat <<E >a.py\none\nE\ncat <<E | tee b.py\ntwo\nE",
            [("a.py", None, "one"), ("b.py", None, "two")],
        ),
        (
            "git mv a.py lib && rm -f b.py",
            [("lib", "", ""), ("lib/a.py", "", ""), ("b.py", "", "")],
        ),
        (SWAP, [("cart.py", "total = 1", "total = 2\n")]),
        (
            """python -c "import pathlib; pathlib.Path('a.py').write_text('x')" """,
            [("a.py", "", "x")],
        ),
        ("""python -c "import sys; sys.stdout.write(open('a.py').read())" """, []),
        ("""python -c "open('a', 'w').write(open('b').read())" """, [("a", "", "")]),
        ("python -c 'write(('", []),
        ("sed 's/a/b/' a.py | grep -i '>' b.py", []),
        ("git rm --cached a.py; git commit -m 'rm a.py > b.py'", []),
        ("cd $DIR && rm a.py", []),
    ],
)
def test_what_a_command_changes(command, changes):
    assert [change[1:] for change in shell_changes(command)[1]] == changes
