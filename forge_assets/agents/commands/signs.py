"""What one line of a tool's output is a sign of. The shapes are those that many tools share."""

import re
from functools import cache, lru_cache
from typing import Literal

Sign = Literal[
    "tests failed",
    "lint failed",
    "run failed",
    "fault",  # a compiler's or a linter's complaint about a place in a file
    "error",  # passing tests print these too
    "tests passed",
    "run passed",
    "warning",
    "mention",  # it has a worrying word, and no known shape
]

_SOME = r"[1-9]\d*"
_COUNTS = r"[=\s]*(?:\w[\w ]{0,20}:?\s+)?(?:\d+ [\w ]{1,20}[,;|] *)*"  # `Tests: 3 passed, `
_COUNT_ENDS = r"(?:$|[,;.:!]| [(|]| in \d| +=)"
_PLACE = r"(?:vet: )?[^\s:(]+\.\w+(?::\d+(?::\d+)?|\(\d+,\d+\))"
_ERROR = r"(?:[Ff]atal(?: error)?|[Ee]rror|ERROR|FATAL|panic)"
_CANNOT_RUN = (
    r"command not found|: not found$|no such file or directory|permission denied|no module named"
    r"|operation not permitted|is not recognized as|missing script|no rule to make"
    r"|(?:unknown|unrecognized|unexpected|invalid) (?:flag|option|argument|command)"
    r"|flag provided but not defined|no such (?:command|option)|cannot find (?:main )?module"
)

# The first shape that matches at the start of a line decides.
_SHAPES: dict[Sign, tuple[str, ...]] = {
    "tests failed": (
        r"(?:--- )?FAIL(?:ED|URES)?(?:$|[\s:!])",
        r"not ok \d|\(fail\) |[Ff]ailures:$|Failed!|Failed examples:|---- \S+ stdout ----",
        r"\S+(?: \S+){0,6} +(?:\.\.\. )?FAILED(?:$|[. ])",
        r"ERROR \S+\.py\b|=+ (?:FAILURES|ERRORS) =|(?:=+ )?no tests ran|No test(?: file)?s found",
        rf"{_COUNTS}{_SOME} (?:tests? )?(?:failed|failing|fail|failures?){_COUNT_ENDS}",
        rf"(?:\[\w+\] )?(?:Tests|Total|# |ℹ ).*\b(?:Failures:|Errors:|Failed:|fail) +{_SOME}",
        rf".*\b(?:tests passed,|with) {_SOME} (?:tests failed|failures?)\b",
        rf"(?:=+ |Errors +|\d+ (?:passed|runs|examples?), ).*?\b{_SOME} errors?\b",
    ),
    "lint failed": (
        rf"{_SOME} issues?:$|\* \w+: {_SOME}$|. \d+ problems? \({_SOME} error",
        rf"Found {_SOME} errors?\b(?!.* 0 remaining)|.* inspected, {_SOME} offenses? detected$",
        r"[Ww]ould reformat|\d+ files? would be reformatted|Diff in \S+|.*Code style issues found",
        r"ESLint found too many warnings",
    ),
    "run failed": (
        r"ERROR task failed|ELIFECYCLE|ERR_PNPM_|npm (?:ERR!|error)|error Command failed",
        r"\w*make(?:\[\d+\])?: \*\*\*(?!.*ignored)|error: (?:[Rr]ecipe|script) |task: Failed",
        r"error: (?:could not compile|test failed|aborting|failed to run|\d+ targets? failed)",
        r"(?:\S+ )?(?:BUILD|TEST|[Bb]uild) (?:FAILED|FAILURE|failed)|Failed to compile",
        r"error during build|Some errors have detailed|For more information about (?:an|this) err",
    ),
    "tests passed": (
        r"ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|PASS$|OK(?:$| \()|test result: ok|Passed!",
        # Jest and Vitest count tests below files, and a file can fail with no failed test.
        rf"(?!Tests\b.*(?:total|\(\d+\))$){_COUNTS}{_SOME} pass(?:ed|ing)?{_COUNT_ENDS}",
        r".*\b0 (?:failures|failed|tests failed)\b|.*Failures: 0, Errors: 0|[#ℹ] fail 0|0 fail$",
        r".*\bAll tests passed|\S+ TEST SUCCEEDED|=+ \d+ (?:skipped|deselected)",
    ),
    "run passed": (
        r"(?:Found )?0 (?:issues|errors)\b|All checks passed|Success: no issues|.* 0 remaining\)",
        r". \d+ problems? \(0 errors|.*\b[Nn]o (?:offenses|issues found|\w+ warnings or errors)",
        r"\d+ files? (?:already formatted|would be left unchanged)|All matched files use",
        r"Finished .*target\(s\)|(?:\S+ )?(?:[Bb]uilt in \d|Compiled successfully)",
        r"(?:\S+ )*?(?:BUILD SUCCE|Build (?:succe|complete))|Successfully built",
    ),
    "warning": (
        rf"(?:{_PLACE}:? (?:- )?|\d+:\d+ +|npm |\[)?(?:\w*[Ww]arn(?:ing)?|WARN(?:ING)?)\b",
        rf"{_PLACE}: note:|\(!\) ",
        r"= (?:note|help): .*(?:#\[(?:warn|deny|allow)\(|`-[DW] |\.html#)",  # names a lint rule
    ),
    "fault": (
        rf"{_PLACE}:? (?:- )?(?:fatal )?error\b|\S+\.\w+:\d+:\d+: \S|vet: \S+:\d|\d+:\d+ +error ",
        rf"{_PLACE}: .* \([a-z]\w+\)$|error(?:\[\w+\]| TS\d+):|[A-Z]{{1,4}}\d{{3,4}} \S",
    ),
    "error": (
        rf"(?:\S+: |\[)?{_ERROR}[:\]!]|ERROR\b|level=error|E {{3}}|[✕✗✘×●] ",
        r"[\w.]*(?:Error|Exception)(?: \[\w+\])?(?::|$)|Traceback \(|thread .* panicked at",
        r"(?:Segmentation fault|Killed|Terminated)\b|go: (?!downloading|finding|found|added|upgr)",
        rf"(?i:.*?(?:{_CANNOT_RUN}))",
    ),
}
_WORRYING = (
    r"err(?:or|!|_)|fail|warn|fatal|panic|exception|traceback|deprecat|denied|refused|cannot|can't"
    r"|could not|unable to|not (?:found|permitted|recognized)|no (?:such|module|rule|test)"
    r"|unknown|unrecognized|unexpected|invalid|missing|timed out|conflict|ignored by|rejected"
)
# A test's name may hold any word.
_PASSING_TEST = r"=== [A-Z]+ |--- (?:PASS|SKIP)|[✓✔√] (?!built|Compiled|No )|test .* ok$|\S+ PASSED"
# Task runners put the task's name before each line: `[lint:go] `, `web:test: `, `apps/web test: `.
_TASK_PREFIX = r"(?:\[[a-z][\w:.-]*\]|[\w@/-]+:[a-z][\w:-]*:|[\w./-]+ (?:test|lint|build):)\s+"

# Compiles a pattern when it is first needed, so that importing stays quick.
compiled = cache(re.compile)


@cache
def _any_shape() -> re.Pattern[str]:
    return re.compile("|".join(f"({'|'.join(shapes)})" for shapes in _SHAPES.values()))


def without_task(line: str) -> str:
    prefix = compiled(_TASK_PREFIX).match(line)
    return line[prefix.end() :] if prefix else line


@lru_cache(maxsize=8192)  # runs repeat most of their lines
def sign_of(line: str) -> Sign | None:
    """The line must be stripped, and a few hundred characters at most."""
    line = without_task(line)
    if compiled(_PASSING_TEST).match(line):
        return None
    if shape := _any_shape().match(line):
        return list(_SHAPES)[(shape.lastindex or 1) - 1]
    return "mention" if compiled(_WORRYING).search(line.lower()) else None


def says_cannot_run(line: str) -> bool:
    return bool(compiled(_CANNOT_RUN).search(line.lower()))
