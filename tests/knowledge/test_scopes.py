"""Rules cover the files that their own agent would load them for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.knowledge.conflicts import is_in_scope
from forge_assets.knowledge.rules import nearness
from forge_assets.knowledge.sources.scopes import front_matter, scope_of
from forge_assets.model.paths import can_meet, covers
from tests.logs import ago, tuples

CLAUDE, CURSOR, WINDSURF = ".claude/rules/a.md", ".cursor/rules/a.mdc", ".windsurf/rules/a.md"
RULES = "FROM knowledge WHERE type = 'Constraint' AND status = 'accepted'"


@pytest.mark.parametrize(
    ("path", "matter", "scope"),
    [
        (CLAUDE, "paths: [\n  ui/a.js, # one\n  'db/**',\n]\nname: x", ["ui/a.js", "db/**"]),
        (CLAUDE, "paths:\n# why\n- ui/**\n\n- db/** # too", ["ui/**", "db/**"]),
        (CLAUDE, "paths: >-\n  ui/**,\n  db/**", ["ui/**", "db/**"]),
        (CLAUDE, "paths:\n  - **/*.go # all\n  - 'db/**'", ["**/*.go", "db/**"]),
        (CLAUDE, "paths: '{a,b/{c,d}}/*, e/*'", ["a/*", "b/c/*", "b/d/*", "e/*"]),
        (CLAUDE, "paths: /a.md, ./b.md, c/*/, d", ["a.md", "b.md", "c/*/**", "**/d", "**/d/**"]),
        (CLAUDE, "paths:\nglobs: ui/**\nalwaysApply: false", ["**"]),
        (CLAUDE, "description: |\n  paths: ui/**", ["**"]),
        (CURSOR, "description: a: b\nglobs: *.{c,h},ui/**", ["**/*.c", "**/*.h", "ui/**"]),
        (CURSOR, "globs: [*.c, 'ui/**']", ["**/*.c", "ui/**"]),
        (CURSOR, "globs: [ab]/*.c", ["[ab]/*.c"]),
        (CURSOR, "globs: ui/**\nalwaysApply: 'True' # yes", ["**"]),
        (CURSOR, "globs: null", []),
        (f"ui/{CURSOR}", "globs: *.c", ["ui/**/*.c"]),
        (WINDSURF, "trigger: manual\nglobs: ui/**", []),
        (WINDSURF, "trigger: glob\nglobs: ui/**", ["ui/**"]),
        (".kiro/steering/a.md", "inclusion: fileMatch", []),
        ("ui/AGENTS.md", "paths: db/**", ["ui/"]),
        (CLAUDE, "paths: ['!ui/gen/', ui/**, db/**]", ["ui/** !ui/gen/**", "db/**"]),
        (CLAUDE, "paths:\n- ui/**\n- !ui/gen/**\n- ui/gen/a.c", ["ui/** !ui/gen/**", "ui/gen/a.c"]),
        (CLAUDE, "paths:\n- ui/**\n- !ui/gen/** # made", ["ui/** !ui/gen/**"]),
        (CLAUDE, "paths: [ui/**, !ui/gen/** ]", ["ui/** !ui/gen/**"]),
        (CLAUDE, "paths: >-\n  ui/**,\n  !ui/gen/**", ["ui/** !ui/gen/**"]),
        (CURSOR, "globs: !ui/gen/**, ui/**", ["ui/** !ui/gen/**"]),
        (f"ui/{CURSOR}", "globs: !*.{c,h}", ["ui/ !ui/**/*.c !ui/**/*.h"]),
    ],
)
def test_front_matter_is_read_as_its_agent_reads_it(path, matter, scope):
    assert scope_of(path, front_matter(f"---\n{matter}\n---\n- Never guess\n")) == scope


def test_front_matter_may_be_long_or_at_the_end():
    listed = "".join(f"- p{n}/**\n" for n in range(90))
    text = f"One\n\n---\n\nTwo\n\n---\npaths:\n{listed}---\n"
    assert len(scope_of(CLAUDE, front_matter(text))) == 90


@given(st.lists(st.sampled_from([*"[]{},*!^-\\/'\"az:&#\n ", "{a,b}" * 12]), max_size=12))
def test_any_glob_can_be_matched(parts):
    for entry in scope_of(CLAUDE, f"paths: {''.join(parts)}\n")[:3]:
        assert can_meet(entry, "**") or not covers(entry, "a/z")


@pytest.mark.parametrize(
    ("glob", "inside", "outside"),
    [
        ("ui/*.[ch]", "ui/a.h", "ui/a.o"),
        ("db/v[0-4]", "db/v3/a.sql", "db/v7/a.sql"),
        ("db/[!_]*", "db/a", "db/_a"),
        ("a[^x]b/*", "a-b/c", "a/b/c"),
        ("db/v?.sql", "db/v1.sql", "db/v10.sql"),
        (r"ui/\[slug\]/*", "ui/[slug]/a", "ui/s/a"),
        ("ui/[[...all]]/*", "ui/[[...all]]/a", "ui/all/a"),
        ("ui/[slug]/", "ui/[slug]/a", "ui/s/a"),
    ],
)
def test_brackets(glob, inside, outside):
    assert (covers(glob, inside), covers(glob, outside)) == (True, False)


@pytest.mark.parametrize(
    ("one", "other", "meet"),
    [
        ("apps/shop", "apps/shop-api", False),
        ("apps/shop", "apps/shop-api/**", False),
        ("apps/shop", "**/*.go", True),
        ("apps/shop/", "apps/**.go", True),
        ("apps/*/ui/**", "apps/*/db/**", False),
        ("apps/*/ui/**", "apps/shop/**", True),
        ("apps/*.go", "apps/shop/**", False),
        ("apps/main.py", "**/*.go", False),
        ("**/*.[ch]", "**/*.h", True),
        ("apps/shop.io", "apps/shop.io/ui/**", True),
        ("apps/** !apps/shop/**", "apps/shop/ui/", False),
        ("apps/** !apps/shop/**", "**/*.go", True),
    ],
)
def test_whether_two_scopes_can_share_a_file(one, other, meet):
    assert can_meet(one, other) == can_meet(other, one) == meet


def test_a_glob_leaves_files_out_of_its_own_rule_file_only(logs):
    logs.write(CLAUDE, "---\npaths: [ui/**, '!*.snap']\n---\n- Never guess\n- Never shout")
    logs.write(CURSOR, "---\nglobs: ui/old/**\n---\n- Never shout")
    scopes = dict(tuples(logs.project, f"SELECT body, scope {RULES}"))
    paths = ("ui/a.c", "ui/a.snap", "ui/old/a.snap")
    assert [nearness(scopes["Never guess"], path) for path in paths] == [2, None, None]
    assert [nearness(scopes["Never shout"], path) for path in paths] == [2, None, 3]
    assert [is_in_scope(scopes["Never guess"], f"Edit {p}") for p in paths] == [True, False, False]


def test_a_heading_with_no_last_slash_narrows_only_to_a_known_folder(logs):
    text = "# A\n## apps/shop\n### Tests (unit/e2e)\n- Never sleep\n## CI/CD\n- Never skip"
    logs.commit("start", ago(3), {"AGENTS.md": text, "apps/shop/a.go": ""})
    assert tuples(logs.project, f"SELECT body, scope {RULES} ORDER BY line") == [
        ("Never sleep", ["apps/shop/"]),
        ("Never skip", ["**"]),
    ]


def test_only_what_an_agent_loads_and_is_prose_gives_rules(logs):
    logs.write("CLAUDE.md", r"See @docs/STYLE. Also @a\ b.md, @Makefile, @bin/go, @.env, @x.py")
    names = ("docs/STYLE", "a b.md", "Makefile", ".env", "x.py", ".cursor/rules/a.md", CURSOR)
    for number, name in enumerate(names):
        logs.write(name, f"- Never do thing {number}")
    logs.write("bin/go", "#!/bin/sh\n# Never run this twice")
    assert tuples(logs.project, f"SELECT source, scope {RULES} ORDER BY 1") == [
        (CURSOR, []),
        ("a b.md", ["**"]),
        ("docs/STYLE", ["**"]),
    ]


def test_an_imported_file_follows_its_importers_scope(logs):
    logs.write("STYLE", "- Never guess")
    for glob in ("ui/**", "db/**"):
        logs.write(CLAUDE, f"---\npaths: {glob}\n---\n@../../STYLE")
        assert tuples(logs.project, f"SELECT scope {RULES}") == [([glob],)]
