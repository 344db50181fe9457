"""A seeded generator of a realistic project: git history, plans, logs, transcripts, decisions.

Everything in it is invented. `timeline` decides what happened and `writers` put it on disk.
"""

from datetime import UTC, datetime
from pathlib import Path

from forge_assets.demo.timeline import MIN_PLANS, build_story
from forge_assets.demo.writers.git import write_history
from forge_assets.demo.writers.ledgers import write_ledgers
from forge_assets.demo.writers.quality import write_quality_logs
from forge_assets.demo.writers.runs import write_runs
from forge_assets.demo.writers.transcripts import TRANSCRIPTS, write_transcripts

__all__ = ["MIN_PLANS", "TRANSCRIPTS", "generate"]


def generate(root: Path, *, plans: int = 24, seed: int = 1, now: datetime | None = None) -> None:
    """Write a project whose history ends at `now` into `root`, a new or empty folder.

    250 plans make a year. The same arguments give the same files and commit shas.
    """
    if plans < MIN_PLANS:
        raise ValueError(f"The demo needs at least {MIN_PLANS} plans, but got {plans}.")
    now = (now or datetime.now(UTC)).astimezone(UTC).replace(microsecond=0)
    story = build_story(plans=plans, seed=seed, now=now)
    root.mkdir(parents=True, exist_ok=True)
    write_history(root, story, seed=seed)
    write_runs(root, story)
    write_ledgers(root / ".forge", story)
    write_quality_logs(root / ".forge", story)
    write_transcripts(root, story)
