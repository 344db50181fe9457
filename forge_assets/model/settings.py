"""Team settings, from `forge-assets.toml`. `resources/forge-assets.toml` explains each one."""

import datetime
import re
from datetime import UTC, date, tzinfo
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field
from msgspec.structs import force_setattr

from forge_assets.model.errors import ForgeAssetsError, unknown_name
from forge_assets.model.messages import Message
from forge_assets.model.paths import is_absolute, posix
from forge_assets.model.text import decode

FILE_NAME = "forge-assets.toml"
MAX_BYTES = 1_000_000
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")

Positive = Annotated[int, Meta(ge=1, le=36_500)]
Share = Annotated[float, Meta(ge=0, le=1)]


class _Section(msgspec.Struct, frozen=True):
    pass


class DetectorSettings(_Section, frozen=True):
    gate_min_slices: Positive = 3
    gate_min_plans: Positive = 2
    model_lookback_days: Positive = 180
    model_min_samples: Positive = 5
    model_min_rise: Share = 0.4
    model_significance: Share = 0.05
    cost_ratio: Annotated[float, Meta(gt=1)] = 2.5
    cost_baseline_days: Positive = 90
    cost_min_runs: Positive = 5
    command_min_sessions: Positive = 3
    loop_min_rounds: Positive = 4
    session_cost_ratio: Annotated[float, Meta(gt=1)] = 3
    session_min_usd: Annotated[float, Meta(ge=0)] = 2
    session_min_share: Share = 0.02
    lint_min_sessions: Positive = 5
    lint_max_rules: Positive = 5
    stale_min_sessions: Positive = 2
    broken_min_sessions: Positive = 2
    broken_min_rate: Share = 0.2
    flaky_min_sessions: Positive = 2
    refusal_min_sessions: Positive = 3
    refusal_min_rate: Share = 0.1
    correction_min_sessions: Positive = 3
    request_min_sessions: Positive = 3
    request_min_share: Share = 0.04
    request_max_findings: Positive = 6
    false_done_min_sessions: Positive = 3
    ci_min_sessions: Positive = 3
    long_context_tokens: Annotated[int, Meta(ge=1)] = 200_000
    long_context_share: Share = 0.25
    cold_cache_share: Share = 0.1
    context_min_usd: Annotated[float, Meta(ge=0)] = 5
    new_days: Positive = 7
    stopped_min_sessions: Positive = 2
    rule_min_sessions: Positive = 3
    unused_min_sessions: Positive = 20


class DigestSettings(_Section, frozen=True):
    bug_age_days: Positive = 14
    stalled_hours: Positive = 48
    drift_threshold: Annotated[float, Meta(ge=0, le=100)] = 70


class SensorSettings(_Section, frozen=True):
    settle_seconds: Positive = 20
    min_interval_seconds: Positive = 60
    max_wait_seconds: Positive = 300


class PipelineSettings(_Section, frozen=True):
    max_reject_rate: Share = 0
    quiet_days: Positive = 7
    kept_runs: Positive = 20


class ScheduleSettings(_Section, frozen=True):
    time: str = "09:00"
    days: list[str] = field(default_factory=lambda: list(WEEKDAYS[:5]))
    first_day: date = date(2025, 1, 1)

    def __post_init__(self) -> None:
        self.days[:] = dict.fromkeys(day.strip().lower()[:3] for day in self.days)
        if not self.days or not set(self.days) <= set(WEEKDAYS):
            raise ValueError(f"days must be some of {', '.join(WEEKDAYS)}")
        _clock(self.time)  # raises if it is not a time

    @property
    def clock(self) -> datetime.time:
        return _clock(self.time)


def _default_domains() -> dict[str, list[str]]:
    return {
        "controller": "controller endpoint route api http rest".split(),
        "integration": "integration e2e end-to-end contract workflow pipeline".split(),
        "domain": "domain service aggregate entity repository model business validation".split(),
    }


class Settings(_Section, frozen=True):
    timezone: str = ""
    plan_folders: list[str] = field(default_factory=lambda: ["docs/plans"])
    adr_folders: list[str] = field(default_factory=list)
    expectations_folder: str = "forge-assets/expectations"
    detectors: DetectorSettings = DetectorSettings()
    digest: DigestSettings = DigestSettings()
    pipeline: PipelineSettings = PipelineSettings()
    sensor: SensorSettings = SensorSettings()
    schedule: ScheduleSettings = field(default_factory=ScheduleSettings)
    projects: dict[str, str] | list[str] = field(default_factory=dict)
    domains: dict[str, list[str]] = field(default_factory=_default_domains)

    def __post_init__(self) -> None:
        _zone(self.timezone or "UTC")  # raises if it is unknown
        self.plan_folders[:] = map(_inner_folder, self.plan_folders)
        self.adr_folders[:] = map(_inner_folder, self.adr_folders)
        force_setattr(self, "expectations_folder", _inner_folder(self.expectations_folder))

    @property
    def zone(self) -> tzinfo:
        from forge_assets.model.local_zone import local_zone

        return _zone(self.timezone or local_zone())

    def day(self, moment: datetime.datetime) -> date:
        return moment.astimezone(self.zone).date()


def load_settings(root: Path) -> Settings:
    path = root / FILE_NAME
    if not path.is_file():
        return Settings()
    import tomllib

    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"It is over the limit of {MAX_BYTES:,} bytes")
        values = _with_known_keys(tomllib.loads(decode(path.read_bytes())), Settings)
        return msgspec.convert(values, Settings, strict=False)
    except (OSError, ValueError, RecursionError, ForgeAssetsError) as error:
        raise ForgeAssetsError(Message.of("bad-settings", f"Fix {path}: {error}")) from None


def _with_known_keys(values: dict[str, Any], section: type[_Section]) -> dict[str, Any]:
    """Accept `cost-ratio` and `costRatio` for `cost_ratio`, and refuse a misspelt key."""
    fields = {f.name.replace("_", ""): f for f in msgspec.structs.fields(section)}
    known = {}
    for key, value in values.items():
        match = fields.get(re.sub(r"[-_]", "", key).lower())
        if match is None:
            raise unknown_name("setting", key, section.__struct_fields__)
        if isinstance(value, datetime.time):  # TOML's own form, 09:00:00
            value = f"{value:%H:%M}"
        nested = isinstance(match.type, type) and issubclass(match.type, _Section)
        known[match.name] = (
            _with_known_keys(value, match.type) if nested and isinstance(value, dict) else value
        )
    return known


def _clock(text: str) -> datetime.time:
    parts = re.fullmatch(r"(\d\d?)(?:[:.h](\d\d))?(?::00)?\s*([ap]m)?", text.strip().lower())
    if parts is None:
        raise ValueError("time must be like 09:00")
    hour = int(parts[1]) % 12 + 12 * (parts[3] == "pm") if parts[3] else int(parts[1])
    return datetime.time(hour, int(parts[2] or 0))


def _zone(name: str) -> tzinfo:
    if name.upper() == "UTC":
        return UTC
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        by_lower = {zone.lower(): zone for zone in zoneinfo.available_timezones()}
        if name.lower() not in by_lower:
            raise unknown_name("time zone", name, by_lower.values()) from None
        return zoneinfo.ZoneInfo(by_lower[name.lower()])


def _inner_folder(folder: str) -> str:
    folder = posix(folder).rstrip("/")
    if not folder or is_absolute(folder) or folder.split("/")[0] in (".", ".."):
        raise ValueError(f"{folder!r} must be a folder inside the project")
    return folder
