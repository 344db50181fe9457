"""The steps in which all detectors run. There are only two, as each file costs every refresh."""

from forge_assets.detectors import DETECTORS
from forge_assets.detectors.inputs import Records, Shard
from forge_assets.detectors.tables import Chance, Occurrence, Turn
from forge_assets.engine.step import Rows, step


@step(publishes=(Turn,), adds=(Occurrence, Chance), per_shard=True, group="graph")
def session_occurrences(shard: Shard) -> Rows:
    """What the detectors saw in each session."""
    finders = [each.in_session for each in DETECTORS if each.in_session]
    return [row for work in shard.work for find in finders for row in find(work)]


@step(adds=(Occurrence, Chance), group="graph")
def record_occurrences(records: Records) -> Rows:
    """What the detectors saw in the runs, the instructions and the decisions."""
    return [row for each in DETECTORS if each.in_records for row in each.in_records(records)]
