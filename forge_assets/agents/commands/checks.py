"""Which programs and tasks are tests, lints or builds."""

import re
from functools import lru_cache
from itertools import takewhile

from forge_assets.agents.tables import Kind
from forge_assets.text.shell import Program, is_builtin, is_viewer, operands, pipelines


def _each(names: str, kind: Kind) -> dict[str, Kind]:
    return dict.fromkeys(names.split(), kind)


_TOOLS = {
    **_each("pytest unittest tox nox jest vitest mocha ava rspec phpunit pest ctest bats", "test"),
    **_each("gotestsum ginkgo karma jasmine", "test"),
    **_each("mypy pyright basedpyright flake8 pyflakes rubocop standardrb phpstan psalm", "lint"),
    **_each("phpcs staticcheck shellcheck clang-tidy svelte-check vue-tsc py_compile", "lint"),
    **_each("tsc gcc g++ cc clang clang++ javac rustc swiftc ninja webpack esbuild tsup", "build"),
    **_each("build msbuild", "build"),
}
# Words in the name of a task, a subcommand or a script.
_TASKS = {
    **_each("test tests spec e2e nextest coverage verify", "test"),
    **_each("lint vet clippy check typecheck types analyze credo dialyzer", "lint"),
    **_each("build compile assemble package", "build"),
}
_RUNNERS = frozenset(
    "npm pnpm yarn bun deno mise make gmake just task rake turbo nx lerna composer gradle gradlew "
    "mvn mvnw sbt bazel mix rails artisan manage.py ruff biome ty playwright vite next astro ng uv "
    "poetry hatch cmake xcodebuild".split()
)
# Only the first word counts, because their `run` starts the project's own program.
_TOOLCHAINS = frozenset("go cargo dotnet swift zig dart flutter stack cabal docker".split())
_CHECK_MEANS_TEST = ("make", "gmake", "gradle", "gradlew")
_INTERPRETERS = frozenset("python node php ruby bash sh".split())
_FORMATTERS = frozenset("fmt format gofmt gofumpt goimports rustfmt prettier black isort".split())
_ONLY_CHECKS = frozenset("--check -l -d --diff --verify-no-changes --check-formatted".split())
_ONLY_TELLS = frozenset("--help -h --version --collect-only --co --list -list --init".split())
_NOT_TASKS = frozenset(
    "install i add remove uninstall update view info ls list why help version linters cache config "
    "tasks rule pip init use".split()
)
_SUBCOMMAND = re.compile(r"[a-z][a-z:-]*(?:\d\d?[a-z][a-z:-]*)?")  # as in `test:e2e`


def does_work(program: Program) -> bool:
    """Whether it does more than set the scene or show files."""
    return not (is_builtin(program) or is_viewer(program))


@lru_cache(maxsize=4096)
def kind_of(program: Program) -> Kind:
    name, args = program
    if name in ("git", "gh") or not does_work(program):
        return "other"
    words = operands(program)
    if name in _INTERPRETERS:
        script = next(iter(words), "")
        if "--test" in args:
            return "test"
        if script not in args or {"-c", "-e"} & set(args):
            return "other"
        return kind_of(Program(script.rpartition("/")[2], args[args.index(script) + 1 :]))
    if not _ONLY_TELLS.isdisjoint(args) or not _NOT_TASKS.isdisjoint(words[:1]):
        return "other"
    if not _FORMATTERS.isdisjoint([name, *words[:1]]):
        return "other" if _ONLY_CHECKS.isdisjoint(args) else "lint"
    is_script = name.endswith((".sh", ".py", ".js", ".rb")) and name not in _RUNNERS
    if ("lint" in name and not is_script) or (name == "tsc" and "--noEmit" in args):
        return "lint"
    if name in _TOOLS:
        return _TOOLS[name]
    if name in _TOOLCHAINS:
        return "build" if words[:1] == ["check"] else _TASKS.get("".join(words[:1]), "other")
    if is_script:
        return _kind_of_task(name)
    if name not in _RUNNERS:
        return "other"
    kinds = {_kind_of_task(word) for word in words if not re.search("[/.=]", word)}
    if name in ("make", "gmake", "cmake") and (not words or "--build" in args):
        return "build"
    return "test" if name in _CHECK_MEANS_TEST and "check" in words else strongest(kinds)


def strongest(kinds: set[Kind]) -> Kind:
    order: tuple[Kind, ...] = ("test", "lint", "build")
    return next((kind for kind in order if kind in kinds), "other")


def _kind_of_task(task: str) -> Kind:
    words = re.findall(r"[A-Za-z][a-z\d]*", task)
    kinds = (_TASKS.get(word.lower()) or _TOOLS.get(word) for word in words)
    return "lint" if task.endswith("lint") else next(filter(None, kinds), "other")


@lru_cache(maxsize=4096)
def label_of(program: Program) -> str:
    """A program with its subcommand, as in `npm run build`."""
    has_verbs = program.name in ("git", "gh") or not is_viewer(program)
    words = operands(program) if has_verbs and program.name not in ("rm", "mv", "cp") else []
    if program.name not in (*_RUNNERS, *_TOOLCHAINS, "git") and words[:1] != [*program.args[:1]]:
        words = []  # what follows a flag may be only its value
    count = 2 if program.name == "gh" or words[:1] in (["run"], ["compose"]) else 1
    return " ".join([program.name, *takewhile(_SUBCOMMAND.fullmatch, words[:count])])


def programs_of(command: str) -> list[str]:
    """`cd app && CI=1 npm run build -s | tail` runs `npm run build`."""
    programs = (part.program for part in pipelines(command))
    return list(dict.fromkeys(label_of(program) for program in programs if not is_builtin(program)))
