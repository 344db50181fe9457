"""A plan as Markdown."""

from datetime import datetime

from forge_assets.demo.story import Plan, Slice


def plan_markdown(plan: Plan, at: datetime) -> str:
    """Return the plan as it read at that time."""
    state, status = "HARDENED", "Ready to run"
    if plan.shipped_at and plan.shipped_at <= at:
        state, status = "COMPLETE", f"✅ Complete — shipped {plan.shipped_at:%Y-%m-%d}"
    slices = "\n".join(_slice_markdown(slice_) for slice_ in plan.slices)
    return f"""\
---
status: {state}
---
# Phase {plan.number}: {plan.feature.capitalize()}

> **Status**: {status}

## Goal

Bring {plan.feature} to the app, so that riders and staff no longer have to ask support.

## Scope Contract

### In Scope
- `src/{plan.area}/**`

### Out of Scope
- The firmware of docks and bikes

### Forbidden Actions
- Do not edit `src/shared/**`
- Do not store a rider's location after a trip ends

## Execution Slices

{slices}"""


def _slice_markdown(slice_: Slice) -> str:
    depends = f" [depends: Slice {', '.join(slice_.depends_on)}]" if slice_.depends_on else ""
    lines = [
        f"### Slice {slice_.id}: {slice_.title}{depends}",
        "\n**Scope** (files in scope):",
        *(f"- `{path}`" for path in slice_.scope),
        "",
        *(f"{number}. {task}" for number, task in enumerate(slice_.tasks, 1)),
        "\n**Validation Gate**:",
        "```bash",
        *slice_.gates,
        "```\n",
    ]
    return "\n".join(lines)
