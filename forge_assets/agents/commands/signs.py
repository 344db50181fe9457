"""What one line of a tool's output is a sign of. The shapes are those that many tools share."""

import re
from functools import cache, lru_cache
from typing import Literal

Sign = Literal[
    "tests failed",
    "lint failed",
    "run failed",
    "tests passed",
    "run passed",
    "warning",
    "fault",  # a compiler's or a linter's complaint about a place in a file
    "error",  # passing tests print these too
    "mention",  # it has a worrying word, and no known shape
]

_SOME = r"[1-9]\d*"
_BADGE = r"(?:\[[A-Z]+\] |[^\w\s]+ )?"  # `[INFO] `, `✖ `, `==== `
_LABEL = r"(?:[A-Za-z]++(?: [A-Za-z]++)?[:.]? +(?:\| )?)?"  # `Tests: `, `Test Files  `
_COUNTS = rf"{_BADGE}{_LABEL}(?:\d++ [a-z ]++[,;|] *)*"  # up to a count in a summary
_COUNT_ENDS = r"(?:$|[,;.:!]| [(|]| in \d| +=)"
_PLACE = r"[^\s:(]++(?<=[a-z])(?::\d++(?::\d++)?|\(\d+,\d+\)):? (?:- )?"
_LINE_AND_COLUMN = r"\d+:\d+ +"
_LEVEL = r"(?:[Ff]atal(?: error)?|[Ee]rror|ERROR|FATAL|panic)"

# Shapes are matched at the start of a line, and the first that fits decides.
_SHAPES: dict[Sign, tuple[str, ...]] = {
    "tests failed": (
        r"(?:--- )?FAIL(?:ED|URES)?(?:$|[\s:!])|not ok \d|\(fail\) |---- \S+ stdout ----",
        r"[Ff]ailures:$|Failed!|Failed examples:|Some tests failed|ERRORS!|=+ (?:FAILURES|ERRORS) ",
        r"(?:\S++ ){1,6}FAILED(?:$|[. ])|ERROR \S+\.py\b",
        r"(?:=+ )?no tests ran|No test(?: file)?s found|rspec \./\S+ # |(?:› )?\S+:\d+ › ",
        rf"{_COUNTS}{_SOME} (?:tests? )?(?:failed|failing|fail|failures?){_COUNT_ENDS}",
        rf"{_BADGE}(?:(?:Tests|Total).*(?:Failures|Errors|Failed):|fail) +{_SOME}",
        rf"(?:\d+% tests passed,|Executed \d.* with) {_SOME} (?:tests failed|failure)",
        rf"(?:=+ |Errors +|\d+ (?:passed|runs|examples?), ).*?\b{_SOME} errors?\b",
        rf"{_SOME} errors? in \d",
    ),
    "lint failed": (
        rf"{_SOME} issues?:$|\* \w+: {_SOME}$|{_BADGE}\d+ problems? \({_SOME} error",
        rf"Found {_SOME} errors?\b(?!.* 0 remaining)|{_SOME} errors?(?:, | and )\d+ warning",
        rf"\d+ files? inspected, {_SOME} offenses? detected(?!.*corrected)",
        r"[Ww]ould reformat|\d+ files? would be reformatted|Diff in \S",
        r"invalid-syntax: |ESLint found too many warnings|\[warn\] Code style issues found",
    ),
    "run failed": (
        r"ERROR task failed|ELIFECYCLE|ERR_PNPM_|npm (?:ERR!|error)|error Command failed",
        r"g?make(?:\[\d+\])?: \*\*\*(?!.*ignored)|error: (?:[Rr]ecipe|script) |task: Failed",
        r"error: (?:could not compile|test failed|aborting|failed to run|\d+ targets? failed)",
        rf"{_BADGE}(?:BUILD|[Bb]uild) (?:FAILURE|failed)|Failed to compile|error during build",
        rf"{_SOME} (?:errors? generated|Error\(s\))|For more information about (?:an|this) error",
    ),
    "tests passed": (
        r"ok\s+\S+\s+(?:\(cached\)|[\d.]+s)|PASS$|OK(?:$| \()|test result: ok|Passed!",
        # Jest and Vitest count tests below files, and a file can fail with no failed test.
        rf"(?!Tests\b.*(?:total|\(\d+\))$){_COUNTS}"
        rf"(?:{_SOME} pass(?:ed|ing)|0 (?:failures|failed|fail)){_COUNT_ENDS}",
        rf"{_BADGE}(?:Tests run.*Failures: 0, Errors: 0|fail 0|All tests passed|TEST SUCCEEDED)",
        r"100% tests passed|Executed \d.* with 0 failures|=+ \d+ (?:skipped|deselected)",
        r"Summary .* tests? run: \d+ passed(?!.*(?:failed|timed out))",
    ),
    "run passed": (
        r"(?:Found )?0 (?:issues|errors)\b|Found \d.* 0 remaining|All checks passed",
        rf"{_BADGE}(?:\d+ problems? \(0 errors|No (?:errors|issues found|\w+ warnings or errors))",
        r"Success: no issues|\d+ files? inspected, no offenses|All matched files use",
        r"Finished .*target\(s\)",
        rf"{_BADGE}(?:[Bb]uilt in \d|Compiled successfully|BUILD SUCCE|Build (?:succe|complete))",
        r"Successfully built|Checked \d+ files? in",
    ),
    "warning": (
        rf"(?:{_PLACE}|{_LINE_AND_COLUMN}|npm |\[)?(?:warn(?:ing)?|WARN(?:ING)?|note)\b",
        rf"(?:{_PLACE})?\w*Warning: |\(!\) ",
        r"= (?:note|help): .*(?:#\[(?:warn|deny|allow)\(|`-[DW] |\.html#)",  # names a lint rule
    ),
    "fault": (
        rf"(?:{_PLACE}|{_LINE_AND_COLUMN})(?:fatal )?error\b|{_PLACE}.* \([a-z]\w+\)$",
        r"(?:vet: )?[^\s:]++(?<=[a-z]):\d+:\d+: \S|error(?:\[\w+\]| TS\d+):|[A-Z]{1,4}\d{3,4} \S",
    ),
    "error": (
        rf"(?:[^\s:]++: |\[)?{_LEVEL}[:\]!]|(?:\w+ )?ERROR\b|level=error|E {{3}}|[✕✗✘×] |● .*›",
        r"[\w.]++(?:(?<=Error)|(?<=Exception))(?: \[\w+\])?:|Traceback \(|thread .* panicked at",
        r"Exit status [1-9]|\S+ not found$",
        r"(?:Segmentation fault|Killed|Terminated)\b|go: (?!download|finding|found|added|upgraded)",
    ),
    "mention": (r"\w++(?:::\w+)+$|● |@@ -\d|X \S",),  # a failed test or job, or a formatter's diff
}
_CANNOT_RUN = (
    r"command not found|: not found$|no such (?:file|command|option)|no module named|no rule to"
    r"|permission denied|operation not permitted|not recognized as|missing script|failed to spawn"
    r"|(?:unknown|unrecognized|unexpected|invalid|illegal) (?:flag|option|argument|command)"
    r"|but not defined|cycle not allowed|cannot find (?:main )?module"
)
_WORRYING = (
    r"error|fail|warn|fatal|panic|exception|deprecat|denied|refused|rejected|conflict|timed out"
    r"|can(?:not|'t)|could not|no(?: such| module| rule)|^no \w+ \w"
    r"|not (?:found|permitted|recognized|defined|allowed)"
    r"|un(?:able to|known|recognized|expected)|invalid|illegal|missing|ignored"
)
# A passing test's name may hold any word.
_PASSING_TEST = (
    r"=== (?:RUN|PAUSE|CONT|NAME)|--- (?:PASS|SKIP)|[✓✔√] (?!built|Compiled|No )|test .* ok$"
    r"|\S++ PASSED"
)
# Task runners put the task's name before each line: `[lint:go] `, `web:test: `, `apps/web test: `.
_TASK = (
    r"\[(?!error|warn)[a-z][\w:.-]*\]\s+"
    r"|[\w@/.-]++(?::[a-z][\w-]*(?::\w+)?| test| lint| build): +"
)
_SMALL_TALK = (
    rf"(?:{_TASK})?(?:[>$] |(?:Finished|Done) in \d|Exit code |.*\[no test files\]"
    r"|\d+ files? (?:already formatted|would be left unchanged))"
)

# Compiles a pattern when it is first needed, so that importing stays quick.
compiled = cache(re.compile)
_SIGNS = (None, *_SHAPES)


@cache
def _any_shape() -> re.Pattern[str]:
    """One group for each of `_SIGNS`."""
    groups = [_PASSING_TEST, *("|".join(shapes) for shapes in _SHAPES.values())]
    return re.compile(rf"(?:{_TASK})?+(?:{'|'.join(f'({group})' for group in groups)})")


@lru_cache(maxsize=16384)  # runs repeat most of their lines
def sign_of(line: str) -> Sign | None:
    """The line must be stripped, and a few hundred characters long at most."""
    if shape := _any_shape().match(line):
        return _SIGNS[(shape.lastindex or 1) - 1]
    if not compiled(_WORRYING).search(line.lower()):
        return None
    return "error" if says_cannot_run(line) else "mention"


def names_passing_test(line: str) -> bool:
    return bool(compiled(_PASSING_TEST).match(line))


def says_cannot_run(line: str) -> bool:
    return bool(compiled(_CANNOT_RUN).search(line.lower()))


def is_small_talk(line: str) -> bool:
    """Whether a line says nothing of the outcome: what is run, how long it took, what is fine."""
    return bool(compiled(_SMALL_TALK).match(line))
