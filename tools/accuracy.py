"""Prints the accuracy figures in the docs, from public repositories.

    python -m tools.accuracy [CLONES]

CLONES holds a clone of each, as `owner+name` or `owner+name/repo`. Any that is missing is cloned
from GitHub. The known answers and the scorer are in `../shared/corpora`.
"""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

CORPORA = Path(__file__).parents[2] / "shared/corpora"
FIGURES = {
    "Known problems among the top 20 findings": ("problemsFound", "problems"),
    "Findings that name a known problem": ("findingsListed", "findings"),
    "Commits linked to a right session": ("commitsRight", "commits"),
    "Links that are right": ("linksRight", "links"),
    "Lines whose first prompt is right": ("linesRight", "lines"),
    "Short prompts that have a context": ("shortPromptsExplained", "shortPrompts"),
    "Lines that no call holds, yet surely credited": ("unwrittenClaimed", "unwritten"),
}


def clone(name: str, clones: Path) -> Path:
    folder = clones / name.replace("/", "+")
    if not folder.exists():
        subprocess.run(["git", "clone", "--bare", f"https://github.com/{name}", folder], check=True)
    return folder / "repo" if (folder / "repo").exists() else folder


def score(name: str, source: Path) -> Counter[str]:
    scorer = [sys.executable, str(CORPORA / "corpus.py")]
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "corpus")
        subprocess.run([*scorer, "build", name, source, out], check=True)
        return Counter(json.loads(subprocess.check_output([*scorer, "score", name, out])))


def main() -> None:
    if not CORPORA.exists():
        sys.exit(f"{CORPORA} is missing. It holds the known answers.")
    clones = Path(sys.argv[1] if sys.argv[1:] else ".clones").resolve()
    names = json.loads((CORPORA / "corpora.json").read_text())
    scores = {name: score(name, clone(name, clones)) for name in names}
    scores["All"] = sum(scores.values(), Counter())
    print("| |", " | ".join(name.split("/")[-1] for name in scores), "|")
    print("|---" * (len(scores) + 1) + "|")
    for figure, (part, whole) in FIGURES.items():
        cells = (f"{counts[part]} of {counts[whole]}" for counts in scores.values())
        print(f"| {figure} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
