"""Runs the suites in a helper, which loads Great Expectations while the graph is being built."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path

from forge_assets.model.table import Table
from forge_assets.pipeline.suites import Validation, Validator, batch_definition, validate_snapshot
from forge_assets.store.helpers import helper, spare_cores


@contextmanager
def warm_validator() -> Iterator[Validator]:
    """It serves one request. If it fails, that is done here, where the failure can be seen."""
    if not spare_cores():
        yield validate_snapshot
        return
    with helper(help_validating) as process:

        def validate(snapshot: Path, tables: list[Table]) -> list[Validation]:
            with suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
                if process:
                    reply, _ = process.communicate(pickle.dumps((snapshot, tables)))
                    return list(pickle.loads(reply))
            return validate_snapshot(snapshot, tables)

        yield validate


def help_validating() -> None:
    with redirect_stdout(sys.stderr):
        batch_definition()
        results = validate_snapshot(*pickle.load(sys.stdin.buffer))
    pickle.dump(results, sys.stdout.buffer)
    sys.stdout.flush()
