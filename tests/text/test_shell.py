import pytest

from forge_assets.agents.commands.checks import kind_of
from forge_assets.text.shell import pipelines, spelled_pipelines, without_cd, without_comment


def outline(command):
    return " ".join(
        "|".join(program.name for program in (part.program, *part.filters)) + f" {part.then}"
        for part in pipelines(command)
    )


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("cd ui && CI=1 npx -y jest@30 2>&1 | tail -5; ls", "cd && jest|tail ; ls ;"),
        ("timeout 60 uv run --with rich python3.12 -m pytest &>log", "pytest ;"),
        ("git commit -m 'a; pytest | b' || true", "git || true ;"),
        ('git commit -m "cut short && pytest', "git ;"),
        ("echo $(ls | wc -l) # && pytest", "echo ;"),
        ("bash -lc 'mypy && ruff check' | tail", "mypy|tail && ruff|tail ;"),
        ("(tsc && echo ok) | tail", "tsc|tail && echo|tail ;"),
        ("if mypy; then \\\n ./run.sh & fi", "mypy ; run.sh &"),
        ("pytest |\n tail", "pytest|tail ;"),
        ("env | sort", "env|sort ;"),
        ("", ""),
    ],
)
def test_programs_are_found_through_joins_quotes_and_wrappers(command, expected):
    assert outline(command) == expected


KINDS = {
    "test": "npm run test:ci, pnpm --filter lint-ui test, make check, ./gradlew :app:testDebug, "
    "bundle exec rspec, vendor/bin/phpunit, python manage.py test, node --test, mvn -q verify, "
    "cargo +nightly test, bash scripts/run-tests.sh, npx playwright test, dotnet test",
    "lint": "mise run lint, yarn typecheck, cargo fmt --check, gofmt -l ., tsc --noEmit, "
    "golangci-lint run, prettier --check ., npm run format:check, biome check",
    "build": "make, make -j4, tsc -b, cargo check, cmake --build out, docker build ., gcc a.c",
    "other": "npm install jest, pytest --version, cargo run -- test, go doc testing, ruff format, "
    "mise run fmt, git checkout test, mkdir build, command -v eslint, cat lint.sh, test -f a, "
    "python -c 'import pytest', npm run dev, python app.py test",
}


@pytest.mark.parametrize(
    ("command", "kind"),
    [(command, kind) for kind, commands in KINDS.items() for command in commands.split(", ")],
)
def test_kind_comes_from_the_tool_or_the_task(command, kind):
    assert kind_of(pipelines(command)[0].program) == kind


def test_a_spelled_pipeline_knows_where_each_character_came_from():
    command = """cd /srv && ssh box "zip  -P 'a b' x" | \\\n tail"""
    found = dict(spelled_pipelines(command))
    assert {"cd /srv", "zip -P a\0b x"} < set(found)
    assert any(pipeline.endswith(" | tail") for pipeline in found)
    for pipeline, positions in found.items():
        pairs = zip(pipeline, positions, strict=False)
        assert all(command[at] == char for char, at in pairs if char not in " \0")


@pytest.mark.parametrize(
    ("line", "kept"),
    [("make  # all", "make"), ("# all", ""), ("echo 'a # b' #c", "echo 'a # b'"), ("a#b", "a#b")],
)
def test_a_comment_starts_only_where_a_shell_starts_one(line, kept):
    assert without_comment(line) == kept


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cd /a/b && make", "make"),
        ('cd "/my work"; make', "make"),
        ("cd web && make", "cd web && make"),
        ("cd /a | cat", "cd /a | cat"),
    ],
)
def test_only_a_change_to_one_machines_folder_is_left_out(command, shown):
    assert without_cd(command).strip() == shown
