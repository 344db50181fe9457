"""Works out each try of an execution: how many there were, by which model, and why they failed."""

from collections.abc import Iterable

from msgspec.structs import replace

from forge_assets.delivery.sources.run_records import AttemptRecord, SliceRecord
from forge_assets.delivery.steps.run_facts import merged
from forge_assets.delivery.tables import Attempt, Execution
from forge_assets.model.paths import slice_key
from forge_assets.model.table import grouped

_NOT_MODELS = ("unknown", "auto", "human", "dry-run", "default", "null", "none")


def real_model(name: str | None) -> str | None:
    return name.lower() if name and name.lower() not in _NOT_MODELS else None


class AttemptLogs:
    def __init__(self, records: list[AttemptRecord]) -> None:
        self._records = grouped(records, lambda record: (record.run_id, slice_key(record.slice_id)))

    def count(self, run_id: str, result: SliceRecord) -> int:
        records = self._records.get((run_id, slice_key(result.slice_id)), [])
        # A retry or an escalation shows that one more attempt followed.
        logged = max((r.number + (r.origin != "log") for r in records), default=0)
        recorded = result.attempts or 1
        # Plan Forge counts one too many when a slice runs out of retries.
        if result.status == "failed" and not result.gate_passed and not result.exact_attempts:
            recorded -= 1
        return max(logged, recorded, 1)

    def attempts(self, run_id: str, result: SliceRecord, execution: Execution) -> Iterable[Attempt]:
        records = self._records.get((run_id, slice_key(result.slice_id)), [])
        records = [replace(record, model=real_model(record.model)) for record in records]
        records.sort(key=lambda record: record.origin != "log")
        # A result names the first model only if a retry changed it. A ledger never does.
        unchanged = result.first_model is None and result.origin != "ledger"
        for number in range(1, execution.attempts + 1):
            known = (record for record in records if record.number == number)
            log = merged([*known, AttemptRecord("", "", number, "", "")])
            last = number == execution.attempts
            first_model = real_model(result.first_model) if number == 1 else None
            fallback = execution.model if last or unchanged else first_model
            failed_last = last and execution.status == "failed"
            yield Attempt(
                execution.id,
                execution.slice_id,
                number,
                execution.occurred_at,
                model=log.model or fallback,
                passed=last and not failed_last,
                failed_command=result.failed_command if failed_last else log.failed_command,
                error=(result.error or result.reason) if failed_last else log.error,
            )
