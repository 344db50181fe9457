"""Records what real test, lint and build tools print, so that the tests need not install them.

Put pytest, ruff, mypy, tsc, eslint, vitest, jest, go and cargo on PATH, and run
`python -m tools.record_outputs`.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

FIXTURE = Path(__file__).parents[1] / "tests" / "fixtures" / "tool-outputs.json"


class Language(NamedTuple):
    # In the files, `BODY` stands for the body of a function that should add two numbers.
    files: dict[str, str]
    bodies: dict[str, str]
    commands: dict[str, str]  # each with its kind: test, lint or build


_JS_TEST = """test("adds", () => {
  console.error("Error: failed to connect")
  expect(add(1, 2)).toBe(3)
})
test("reports an error", () => { expect(1).toBe(1) })
"""
_JS_OTHER_TEST = 'test("stands alone", () => { expect(1).toBe(1) })\n'
_JS_BODIES = {"right": "return a + b", "wrong": "return a - b", "broken": "return a +* b"}

LANGUAGES = [
    Language(
        {
            "calc.py": "def add(a: int, b: int) -> int:\n    BODY\n",
            "test_calc.py": "from calc import add\n\n\ndef test_adds():\n"
            '    print("Error: failed to connect")\n    assert add(1, 2) == 3\n\n\n'
            "def test_reports_an_error():\n    assert add(0, 0) == 0\n",
        },
        {
            "right": "return a + b",
            "wrong": "return a - b",
            "broken": "return a +* b",
            "untidy": "import os\n    return str(a+b)",
            "warned": "import warnings\n\n    warnings.warn(UserWarning(1))\n    return a + b",
        },
        {
            "pytest": "test",
            "pytest -q -s": "test",
            "pytest -v --color=yes": "test",
            "pytest --no-such-flag": "test",
            "ruff check": "lint",
            "ruff format --check": "lint",
            "mypy calc.py": "lint",
        },
    ),
    Language(
        {
            "calc.ts": "export function add(a: number, b: number): number { BODY }\n",
            "tsconfig.json": '{"compilerOptions": {"strict": true, "types": []}}',
        },
        {**_JS_BODIES, "mistyped": "const f: (x: string) => void = (x: number) => {}; return a"},
        {"tsc": "build", "tsc --noEmit": "lint", "tsc --noEmit --pretty": "lint"},
    ),
    Language(
        {
            "calc.js": "function add(a, b) { BODY }\nmodule.exports = { add }\n",
            "calc.test.js": f'const {{ add }} = require("./calc.js")\n{_JS_TEST}',
            "other.test.js": _JS_OTHER_TEST,
            "eslint.config.js": 'module.exports = [{rules: {"no-var": "error", eqeqeq: "warn"}}]',
            "package.json": '{"name": "calc", "scripts": {"test": "jest", "lint": "eslint ."}}',
        },
        {**_JS_BODIES, "untidy": "var c = a + b; return c", "warned": "a == b; return a + b"},
        {
            "jest": "test",
            "vitest run --globals": "test",
            "npm test": "test",
            "eslint .": "lint",
            "npm run lint": "lint",
        },
    ),
    Language(
        {
            "go.mod": "module calc\n\ngo 1.21\n",
            "calc.go": "package calc\n\nfunc Add(a, b int) int {\n\tBODY\n}\n",
            "calc_test.go": 'package calc\n\nimport "testing"\n\nfunc TestAdds(t *testing.T) {\n'
            '\tprintln("error: failed to connect")\n'
            '\tif Add(1, 2) != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n',
            "other/other_test.go": 'package other\n\nimport "testing"\n\n'
            "func TestReportsAnError(t *testing.T) {}\n",
        },
        {
            "right": "return a + b",
            "wrong": "return a - b",
            "broken": "return a, b",
            "untidy": "a = a\n\treturn a + b",
            "panicking": 'panic("no")',
        },
        {
            "go test ./...": "test",
            "go test -v ./...": "test",
            "go build ./...": "build",
            "go vet ./...": "lint",
        },
    ),
    Language(
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    BODY\n}\n\n"
            "#[test]\nfn adds() {\n"
            '    eprintln!("error: failed to connect");\n    assert_eq!(add(1, 2), 3);\n}\n',
        },
        {
            "right": "a + b",
            "wrong": "a - b",
            "broken": "a + c",
            "untidy": "let unused = 1;\n    return a + b;",
        },
        {
            "cargo test": "test",
            "cargo test --no-fail-fast -- --nocapture": "test",
            "cargo build": "build",
            "cargo clippy": "lint",
            "cargo clippy -- -D warnings": "lint",
        },
    ),
]
VERSIONS = [
    *(f"{tool} --version" for tool in "pytest ruff mypy tsc eslint vitest jest cargo".split()),
    "go version",
]


def run(command: str, folder: Path) -> tuple[int, str]:
    quiet = {"npm_config_update_notifier": "false", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(
        command.split(),
        cwd=folder,
        env=os.environ | quiet,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    return done.returncode, without_local_paths(done.stdout, folder)


def without_local_paths(text: str, folder: Path) -> str:
    text = text.replace(str(folder), "/project").replace(sys.prefix, "/venv")
    text = re.sub(r"(?:\.\./)+(?=\w)", "/", text)
    return re.sub(
        r"(?<![\w/])/[\w./-]*?/(?=node_modules/|lib/python|src/(?:testing|runtime)/)",
        "/tools/",
        text,
    )


def record(language: Language, variant: str) -> list[dict[str, str | int]]:
    runs: list[dict[str, str | int]] = []
    with TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        for name, text in language.files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text.replace("BODY", language.bodies[variant]))
        for command, kind in language.commands.items():
            code, output = run(command, folder)
            runs.append(
                {
                    "command": command,
                    "variant": variant,
                    "kind": kind,
                    "exitCode": code,
                    "output": output,
                }
            )
    return runs


def main() -> None:
    versions = {command.split()[0]: run(command, FIXTURE.parent)[1].strip() for command in VERSIONS}
    runs = [ran for each in LANGUAGES for variant in each.bodies for ran in record(each, variant)]
    text = json.dumps({"versions": versions, "runs": runs}, indent=1, ensure_ascii=False)
    FIXTURE.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
