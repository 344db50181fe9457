"""Made-up outputs: chains, filters, and the summaries of tools that we did not record."""

import pytest

from forge_assets.agents.commands.output import excerpt
from forge_assets.agents.commands.verdicts import judge


def verdict(command, output):
    return " ".join(judge(command, excerpt(command, output), output.startswith("Exit code")))


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("ruff check | tail; pytest | tail", "Found 2 errors.\n3 passed in 1s", "lint failed"),
        ("ruff check && pytest", "All checks passed!\n3 passed in 1s", "test passed"),
        ("go build && go test", "Exit code 1\n./a.go:1:2: undefined: b", "build failed"),
        ("mypy | tail; pytest", "bash: mypy: command not found\n3 passed", "lint failed"),
        ("pytest | tail; jest | tail -1", "3 passed\nRan all test suites.", "test unknown"),
        ("pytest && git push", "Exit code 1\n3 passed\nerror: failed to push", "test passed"),
        ("cd ui && npm test", "Exit code 1\nbash: cd: ui: No such file", "test failed"),
        ("python -m pytest | tail", "/bin/python: No module named pytest", "test failed"),
        ("mise run lint", "a.go:1:2: unchecked (errcheck)\n1 issues:", "lint failed"),
        ("npm test", "error: could not compile x\n3 passing (1ms)", "test passed"),
        ("(tsc && echo ok) | tail", "a.ts(1,2): error TS1: no", "build failed"),
        ("tsc | head", "(Bash completed with no output)", "build passed"),
        ("tsc >log 2>&1; echo done", "done", "build unknown"),
        ('tsc >log; echo "exit: $?"', "exit: 2", "build failed"),
        ("pytest >log && echo fine; date", "fine\nMonday", "test passed"),
        ("jest | tail -1 && echo OK", "Ran all test suites.\nOK", "test unknown"),
        ("pytest | grep slow", "Exit code 1", "test unknown"),
        ("go test ./... | grep ^ok", "ok  \ta\t0.1s", "test unknown"),
        ("go test ./... | grep -v ^ok", "Exit code 1", "test passed"),
        ("go test ./... | head -2", "ok  \ta\t0.1s\nok  \tb\t0.1s", "test unknown"),
        ("go build | grep error", "", "build unknown"),
        ("cargo check 2>&1 | grep ^error | head", "", "build passed"),
        ("pnpm build | tail -5", "dist/a.js 3 kB", "build passed"),
        ("tsc | tail -1", "Type 'a' is not assignable to type 'b'.", "build unknown"),
        ("go build | tail -30", "package a\nimports b", "build unknown"),
        ("go test | grep -v 'no test files'", "ok  \ta\t0.1s", "test passed"),
        ("playwright test | tail -1", "3 passed (2s)", "test unknown"),
        ("gofmt -l .", "a/b.go", "lint failed"),
        ("./ci | tail", "2 failed, 1 passed in 1s", "test failed"),
        ("./deploy", "OK", "other passed"),
        ("cat test.log", "2 failed, 1 passed in 1s", "other passed"),
        ("grep a b", "Exit code 1", "other passed"),
        ("ls a | head", "ls: a: No such file or directory", "other failed"),
        ("git push", "Exit code 1\nrejected", "other failed"),
    ],
)
def test_chains_filters_and_exit_codes(command, output, expected):
    assert verdict(command, output) == expected


@pytest.mark.parametrize(
    ("command", "passing", "failing"),
    [
        ("rspec", "3 examples, 0 failures", "3 examples, 1 failure"),
        ("rspec", "1 example, 0 failures", "0 examples, 0 failures, 1 error occurred outside"),
        ("rake test", "2 runs, 0 failures, 0 errors", "2 runs, 0 failures, 1 errors"),
        ("phpunit", "OK (3 tests, 3 assertions)", "Tests: 3, Assertions: 3, Errors: 1."),
        ("mvn test", "[INFO] BUILD SUCCESS", "[ERROR] Tests run: 3, Failures: 1, Errors: 0"),
        ("./gradlew test", "BUILD SUCCESSFUL in 2s", "BUILD FAILED in 2s"),
        ("dotnet test", "Passed!  - Failed: 0, Passed: 3", "Failed!  - Failed: 1, Passed: 2"),
        ("mocha", "3 passing (4ms)", "2 passing (4ms)\n1 failing"),
        ("playwright test", "Running\n3 passed (2s)", "[webkit] › a.ts:1:2 › b\n2 passed (2s)"),
        ("bun test", "3 pass\n0 fail", "2 pass\n1 fail"),
        ("node --test", "# pass 3\n# fail 0", "# pass 2\n# fail 1"),
        ("deno test", "ok | 3 passed | 0 failed (4ms)", "FAILED | 2 passed | 1 failed (4ms)"),
        ("python -m unittest", "Ran 3 tests in 0.1s\nOK", "FAILED (failures=1)"),
        ("ctest", "100% tests passed, 0 tests failed", "50% tests passed, 1 tests failed"),
        ("swift test", "Executed 3 tests, with 0 failures", "Executed 3 tests, with 1 failure"),
        ("mix test", "1 doctest, 3 tests, 0 failures", "1 doctest, 3 tests, 1 failure"),
        ("pyright", "0 errors, 2 warnings, 0 informations", "1 error, 0 warnings, 0 informations"),
        (
            "rubocop",
            "1 file inspected, no offenses detected",
            "1 file inspected, 2 offenses detected",
        ),
        ("biome check", "Checked 3 files in 2ms.", "Checked 3 files in 2ms.\nFound 1 error."),
        ("prettier --check .", "All matched files use Prettier", "[warn] Code style issues found"),
        ("ruff check --fix", "Found 1 error (1 fixed, 0 remaining).", "Found 1 error."),
        ("make", "a.c:1:2: warning: unused", "a.c:1:2: error: no\nmake: *** [a.o] Error 1"),
        ("turbo test", "web:test: 3 passed in 1s", "web:test: 1 failed\napi:test: 3 passed"),
    ],
)
def test_summaries_of_other_ecosystems(command, passing, failing):
    assert verdict(f"{command} 2>&1 | tail", passing).endswith("passed")
    assert verdict(f"{command} 2>&1 | tail", failing).endswith("failed")
