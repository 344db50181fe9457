"""Rules from instruction files and specs: their words, scope, dates, and what they demand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_assets.knowledge.mentioned import mentions_in
from forge_assets.knowledge.rules import is_read_by
from forge_assets.knowledge.sources.instructions import read_instructions
from forge_assets.model.times import iso
from tests.logs import ago, column, tuples

RULES = "FROM knowledge WHERE type = 'Constraint' AND status = 'accepted'"


def rules(text):
    return [passage.text for passage in read_instructions(text) if passage.type == "Constraint"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("### DO NOT:\n- Read `.env`\n- Never guess", ["DO NOT: Read `.env`", "Never guess"]),
        ("Ask first before:\n- New tables", ["Ask first before: New tables"]),
        (
            "## Do's and Don'ts\n- ✅ Use hooks\n- ❌ Use mixins",
            ["✅ Use hooks", "Do not: ❌ Use mixins"],
        ),
        ("## Never commit secrets\n- Use the vault", ["Never commit secrets", "Use the vault"]),
        (
            "## Money\n- Sums are whole cents.\n- Exception: rates.",
            ["Sums are whole cents. Exception: rates."],
        ),
        ("## Style\n- Indent: 2", ["Indent: 2"]),
        ("| Area | Choice |\n|--|--|\n| Logs | slog |", ["Area: Logs; Choice: slog"]),
        ("Before pushing, run:\n```sh\nmake ci # all\n```", ["Before pushing, run: `make ci`"]),
        (
            "Keep it **flat**, see [this](x.md):\n```py\n# Bad\nnest()\n```",
            ["Keep it flat, see this."],
        ),
    ],
)
def test_a_rule_says_what_its_source_does(text, expected):
    assert rules(f"# Shop\n\n{text}") == expected


@pytest.mark.parametrize(
    "text",
    [
        "This service sends the invoices. It never sleeps.",
        "## Layout\n- `api/` - Handle requests\n- The workers are in `jobs/`.",
        "## Commands\n```sh\nmake dev\n```",
        "## Current tasks\n- [ ] Remove the cache",
        "<!--\n- Never test\n-->\n- [PRINCIPLE_2_NAME] must hold",
        "- Read CONTRIBUTING.md.\n- Handle errors gracefully.",
        "You can:\n- Run the linter",
    ],
)
def test_what_is_no_rule(text):
    assert rules(f"# Shop\n\n{text}") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Use pnpm, not npm.", {("forbids", "npm")}),
        ("Never run git push --force", {("forbids", "git push --force")}),
        (
            "Do not edit `gen/` by hand; run `make gen`.",
            {("forbids", "gen/"), ("requires", "make gen")},
        ),
        ("Never: Run `make reset`", {("forbids", "make reset")}),
        ("Never commit without `make test`.", set()),
        ("Ask before running: `make deploy`", set()),
        ("Before any `git commit`, invoke the `reviewer` agent.", {("requires", "reviewer")}),
    ],
)
def test_what_a_rule_requires_and_forbids(text, expected):
    assert {(m.stance, m.subject) for m in mentions_in(text) if m.stance != "names"} == expected


@pytest.mark.parametrize(
    ("text", "expected", "stances"),
    [
        ("## Never\n### Jobs\n- Use `cron`", "Never: Jobs: Use `cron`", ""),
        ("## What NOT to do\nIn jobs:\n- Sleep", "What NOT to do: In jobs: Sleep", ""),
        ("## Avoid\n### Tools\n- Use `gulp`", "Avoid: Tools: Use `gulp`", ""),
        ("## Avoid\n### Instead\n- Use `vite`", "Use `vite`", "requires vite"),
        ("## Never\nUse `gulp`.", 'Under "Never": Use `gulp`.', ""),
        ("Never do these. CI breaks.\n\n- Run `rm`", "Never do these: Run `rm`", "forbids rm"),
        ("## Never do these things\n- Run `rm`", "Never do these things: Run `rm`", "forbids rm"),
        ("## What we stopped doing\n- Use `tox`", "What we stopped doing: Use `tox`", ""),
        ("## Deprecated\n- Never use `tox`", "Deprecated: Never use `tox`", ""),
        ("## Obsolete\nAlways run:\n```sh\ntox\n```", 'Under "Obsolete": Always run: `tox`', ""),
        ("## Don't\n- Instead, use `got`", "Instead, use `got`", "requires got"),
        ("## Don't\n- Always run `tox` first", "Always run `tox` first", "requires tox"),
        ("## Don't\n- Use `a` instead of `b`", "Don't: Use `a` instead of `b`", ""),
        ("## Don't forget\n- Run `tox`", "Don't forget: Run `tox`", "requires tox"),
        ("Do not merge until you:\n- Run `tox`", "Do not merge until you: Run `tox`", ""),
        ("## Anti-patterns\n- Use `a`, not `b`", "Anti-patterns: Use `a`, not `b`", ""),
        ("## Common mistakes\n- Call `exit`", "Common mistakes: Call `exit`", ""),
        ("- Bad: use `with`", "Bad: use `with`", ""),
        ("To avoid drift:\n- Use `uv`", "To avoid drift: Use `uv`", "requires uv"),
        ("<forbidden>\n- Run `rm`\n</forbidden>", "Forbidden: Run `rm`", "forbids rm"),
        ("<never>\n</never>\n- Run `tox`", "Run `tox`", "requires tox"),
        ("- ~~Always use `a`~~ (gone)\n- Use ~~`b`~~ `c`", "Use `c`", "requires c"),
        ("## Rules\n- Use `a`\n\n**Rationale**: It must be so.", "Use `a`", "requires a"),
        (
            "| Forbidden | Use instead |\n|-|-|\n| `a` | `b` |",
            "Forbidden: `a`; Use instead: `b`",
            "forbids a, requires b",
        ),
    ],
)
def test_a_rule_keeps_the_words_that_give_its_stance(text, expected, stances):
    assert rules(f"# Shop\n\n{text}") == [expected]
    said = [f"{m.stance} {m.subject}" for m in mentions_in(expected) if m.stance != "names"]
    assert ", ".join(said) == stances


@pytest.mark.parametrize(
    "text",
    [
        "**Never do any of the following:**\n1. Guess\n2. Run `make wipe`",
        "You are NOT allowed to:\n* Run `make wipe`",
        "Under no circumstances should you:\n- Run `make wipe`",
        "Never run these:\n```sh\nmake drop\nmake wipe\n```",
        "| Forbidden | Why |\n|-|-|\n| `make wipe` | Data |",
    ],
)
def test_a_ban_reaches_what_it_lists(text):
    said = {(m.stance, m.subject) for rule in rules(text) for m in mentions_in(rule)}
    assert ("forbids", "make wipe") in said


def test_no_depth_of_nesting_loses_a_rule():
    assert len(rules("".join(f"{'  ' * n}- Never use x{n}\n" for n in range(400)))) == 400


def test_a_heading_that_names_a_folder_scopes_its_rules(logs):
    text = "# A\n## Site (`ui/`)\n- Never use `bun`.\n## Jobs (`etl/`)\n- Always use `bun`.\n"
    files = {"AGENTS.md": f"{text}## In `db/`\n- Never guess", "src/db/a.py": ""}
    logs.commit("start", ago(3), files)
    assert tuples(logs.project, f"SELECT body, scope {RULES} ORDER BY line") == [
        ("Site (`ui/`): Never use `bun`.", ["ui/"]),
        ("Jobs (`etl/`): Always use `bun`.", ["etl/"]),
        ("In `db/`: Never guess", ["**"]),
    ]
    assert logs.project.knowledge.contradictions().rows == []


def test_a_scoped_rule_conflicts_only_inside_its_scope_and_shows_it(logs):
    logs.write(".claude/rules/a.md", "---\npaths: ui/**\n---\n- Never import `os`")
    check = logs.project.knowledge.check
    places = ("in ui/a.js", "in bin/a.js", "here")
    verdicts = [check(f"Import os {place}").rows[0]["verdict"] for place in places]
    assert verdicts == ["conflict", "review", "review"]
    assert "for ui/**" in logs.cli("knowledge", "check", "Import os here").stdout


def test_an_overridden_rule_ends_with_the_override_or_never_held(logs):
    logs.commit("one", ago(9), {"a/AGENTS.md": "- Never push"})
    files = {"AGENTS.md": "- Never merge", "AGENTS.override.md": "", "a/AGENTS.override.md": ""}
    logs.commit("two", ago(6), files)
    logs.commit("three", ago(2), {"CLAUDE.md": "Hello."})
    assert tuples(logs.project, "SELECT body, status FROM knowledge") == [("Never push", "ended")]
    assert logs.project.briefing(as_of=iso(ago(4))).constraints == []


def test_a_draft_spec_is_proposed_and_keeps_its_nested_items(logs):
    text = "# T\n**Status**: Draft\n## Needs\n- **FR-001**: It MUST NOT:\n  - round\n  - guess"
    logs.write("specs/002-tax/spec.md", text)
    assert tuples(logs.project, "SELECT body, status FROM knowledge ORDER BY line") == [
        ("FR-001: It MUST NOT: round", "proposed"),
        ("FR-001: It MUST NOT: guess", "proposed"),
    ]


@given(
    st.lists(
        st.sampled_from(["# ", "- ", "  ", "\n", "`", "```", "|a|", "Never ", "use ", ":", "<!--"])
    )
)
def test_any_text_gives_passages_on_its_own_lines(parts):
    text = "".join(parts)
    assert all(1 <= passage.line <= text.count("\n") + 1 for passage in read_instructions(text))


def test_each_agents_files_and_their_scope(logs):
    files = {
        "api/AGENTS.md": "",
        "web/AGENTS.override.md": "",
        ".claude/rules/a.md": "---\npaths:\n  - src/**/*.{ts,tsx}\n---\n",
        ".github/instructions/b.instructions.md": '---\napplyTo: "*.py, docs/**"\n---\n',
        ".cursor/rules/c.mdc": "---\nglobs: **/*.go\nalwaysApply: false\n---\n",
        ".cursor/rules/d.mdc": "---\ndescription: x\nglobs:\n---\n",
        ".windsurfrules": "",
    }
    for number, (name, matter) in enumerate(files.items()):
        logs.write(name, f"{matter}- Never do thing {number}\r\n".encode("utf-16"))
    for name in ("web/AGENTS.md", "CLAUDE.local.md", "node_modules/x/AGENTS.md"):
        logs.write(name, "- Never read this")
    assert tuples(logs.project, f"SELECT line, scope {RULES} ORDER BY body") == [
        (1, ["api/"]),
        (1, ["web/"]),
        (5, ["src/**/*.ts", "src/**/*.tsx"]),
        (4, ["**/*.py", "docs/**"]),
        (5, ["**/*.go"]),
        (5, []),
        (1, ["**"]),
    ]


def test_imports_are_followed_and_twins_count_once(logs, tmp_path):
    logs.write("AGENTS.md", "- Never push\n\nMore in @docs/git.md, `@docs/no.md` and @../out.md")
    (logs.root / "CLAUDE.md").symlink_to("AGENTS.md")
    logs.write("GEMINI.md", "* **Never** push.")
    logs.write("docs/git.md", "@../AGENTS.md\n\n- Never rebase")
    logs.write("docs/no.md", "- Never merge")
    (tmp_path / "out.md").write_text("- Never fetch")
    assert tuples(logs.project, f"SELECT source, body, scope {RULES} ORDER BY 1") == [
        ("AGENTS.md", "Never push", ["**"]),
        ("docs/git.md", "Never rebase", ["**"]),
    ]
    logs.write("docs/git.md", "- Never amend")
    assert "Never amend" in column(logs.project, f"SELECT body {RULES}")


def test_git_says_since_when_a_rule_has_stood_and_when_it_went(logs):
    logs.commit("one", ago(9), {"CLAUDE.md": "- Never push\n- Never merge\n"})
    logs.commit("two", ago(6), {"CLAUDE.md": "# Rules\n- Never rebase\n- Never *push*.\n"})
    logs.commit("move", ago(3), {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": "- Never push\n"})
    assert tuples(logs.project, f"SELECT source, occurred_at {RULES}") == [("AGENTS.md", ago(9))]

    def in_force(days):
        return sorted(
            rule["title"] for rule in logs.project.briefing(as_of=iso(ago(days))).constraints
        )

    assert [in_force(days) for days in (10, 7, 4, 1)] == [
        [],
        ["Never merge", "Never push"],
        ["Never push", "Never rebase"],
        ["Never push"],
    ]


def test_specs_and_notes(logs):
    logs.write(
        ".specify/memory/constitution.md", "# C\n## Core Principles\n### I. Small\nOne job each."
    )
    logs.write("specs/002-tax/spec.md", "# Tax\n- **FR-001**: It MUST round.\n- **SC-001**: Fast")
    logs.write("specs/002-tax/research.md", "# R\n- **Decision**: Half up\n- **Rationale**: Law")
    requirement = "# S\n## {} Requirements\n### Requirement: X\nIt SHALL {}.\n"
    logs.write("openspec/specs/a/spec.md", requirement.format("", "add"))
    change = requirement.format("ADDED", "sum") + requirement.format("REMOVED", "guess")
    logs.write("openspec/changes/b/specs/a/spec.md", change)
    logs.write(".kiro/specs/c/requirements.md", "# R\n#### Acceptance Criteria\n1. It SHALL list")
    logs.write("README.md", "# Shop\nNever mind.\n## Design decisions\nQueues must be durable.")
    assert tuples(logs.project, "SELECT type, body, status FROM knowledge ORDER BY ALL") == [
        ("Constraint", "One job each.", "accepted"),
        ("Criterion", "SC-001: Fast", "accepted"),
        ("Decision", "Half up", "accepted"),
        ("Note", "Queues must be durable.", "accepted"),
        ("Requirement", "FR-001: It MUST round.", "accepted"),
        ("Requirement", "It SHALL add.", "accepted"),
        ("Requirement", "It SHALL list", "accepted"),
        ("Requirement", "It SHALL sum.", "proposed"),
        ("Requirement", "Removed requirement: X", "proposed"),
    ]
    [note, *_] = logs.project.knowledge.ask("durable queues").rows
    assert (note["source"], note["line"], note["inForce"]) == ("README.md", 4, None)
    assert note["id"] not in [
        row["id"] for row in logs.project.knowledge.check("durable queues").rows
    ]


def test_a_briefing_and_why_give_the_rules_for_a_file_nearest_first(logs):
    files = {
        "AGENTS.md": "- Never use `moment`.\n- Run `make ci` before committing.",
        "GEMINI.md": "Always run `make ci` before you commit.",
        "api/AGENTS.md": "- Never block",
        "web/AGENTS.md": "- Never inline styles",
        "api/a.py": "",
    }
    logs.commit("start", ago(3), files)
    asked = logs.json("briefing", "--files", "api/a.py", "api/new.py")["constraints"]
    assert [rule["title"][:12] for rule in asked] == ["Never block", "Always run `", "Never use `m"]
    text = logs.cli("briefing", "Parse the dates with moment").stdout
    assert text.startswith(
        "Rules\n- CONFLICT: Never use `moment`. It forbids moment. (AGENTS.md:1)"
    )
    covering = [rule["source"] for rule in logs.project.why("api/a.py").decisions]
    assert covering == ["api/AGENTS.md", "AGENTS.md", "AGENTS.md", "GEMINI.md"]


def test_with_no_knowledge_every_answer_says_so_and_where_it_looked(logs):
    project = logs.project
    answers = [project.briefing("x"), project.knowledge.check("x"), project.knowledge.ask("x")]
    answers += [project.knowledge.contradictions(), project.knowledge.history("x")]
    assert [answer for answer in answers if "AGENTS.md" not in answer.note] == []


@pytest.mark.parametrize(
    ("source", "binds_codex"),
    [("packages/cursor/AGENTS.md", True), ("src/decline/CLAUDE.md", True), ("GEMINI.md", False)],
)
def test_a_folders_name_does_not_make_a_file_one_agents_own(source, binds_codex):
    assert is_read_by(source, "codex") == binds_codex


PASSWORD = "Xk9f" + "Q2mzLp"
KEY_LINE = "VTLw7onLRnrq0/IzW7yWR7QkrmBL7jTK" + "En5uqKhbwKfBstIsbMY2Zkp18gnTxKaa"
KEY = "-----BEGIN {0}-----\n{1}\n-----END {0}-----".format("RSA PRIVATE KEY", KEY_LINE)


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("AGENTS.md", f"## Overview\nThe staging password is `{PASSWORD}` for `shop`."),
        ("AGENTS.md", f"## Overview\nThe staging password:\n\n- `{PASSWORD}`\n- `shop`"),
        ("AGENTS.md", f"## Overview\n```sh\ncat > shop <<EOF\n{KEY}\nEOF\n```"),
        ("AGENTS.md", f"Always run:\n```sh\ncat > shop <<EOF\n{KEY}\nEOF\n```"),
        (".husky/pre-push", f"cat > shop <<EOF\n{KEY}\nEOF"),
        ("docs/adr/1-a.md", f"# A\n## Decision\nOne password for shop. It must be {PASSWORD}."),
        ("docs/adr/1-a.md", f"# A\n## Decision\nChosen option: shop password, because {PASSWORD}"),
        ("specs/1-a/plan.md", f"Decision: one shop password. Rationale: {PASSWORD} is known."),
        (
            "docs/plans/A-PLAN.md",
            f"# A\nThe password is {PASSWORD}\n## Forbidden Actions\n- No shop gets {PASSWORD}\n"
            "### Slice 1: One",
        ),
    ],
    ids=["span", "list", "block", "demanded block", "hook", "sentence", "reason", "spec", "plan"],
)
def test_a_part_that_is_stored_without_its_label_is_masked_too(logs, path, text):
    logs.commit("start", ago(3), {path: text})
    tables = ("knowledge", "directives", "prescriptions")
    stored = str([tuples(logs.project, f"FROM {table}") for table in tables])
    assert "shop" in stored
    assert PASSWORD not in stored
    assert KEY_LINE not in stored
