"""What was spent against the usual, and the costliest session."""

from collections import defaultdict
from datetime import timedelta
from math import ceil
from statistics import median

from forge_assets.digest.context import Context, no_data
from forge_assets.digest.people import says_enough, topic
from forge_assets.model.results import Section, Values
from forge_assets.model.text import one_line, plural, usd
from forge_assets.model.times import Window
from forge_assets.queries.base import ADD_TRANSCRIPTS
from forge_assets.queries.charges import charges_in, first_charged_at, total_usd, uncounted_sessions

ID, TITLE = "spend", "Spend"
BASELINE_DAYS, MIN_PERIODS = 28, 3

_MADE = """
SELECT title FROM commits WHERE list_contains($ids, id) AND NOT stub
ORDER BY occurred_at, id LIMIT 1
"""


def section(context: Context) -> Section:
    if first_charged_at(context.graph) is None:
        return no_data(ID, TITLE, f"no agent sessions. {ADD_TRANSCRIPTS.rstrip('.')}")
    charges = context.charges
    cost, usual = total_usd(charges), _usual(context)
    unpriced = {
        "response": sum(charge.unpriced_responses for charge in charges),
        "slice": sum(charge.unpriced_slices for charge in charges),
    }
    summary = usd(cost).capitalize()
    if cost and usual:
        summary += f", {_against(cost / usual)} the usual {usd(usual)}"
    for noun in filter(unpriced.get, unpriced):
        summary += f"; {plural(unpriced[noun], noun)} unpriced"
    if uncounted := uncounted_sessions(charges):
        summary += f"; {plural(uncounted, 'session')} not fully counted"
    costliest = [session for session in context.sessions if session["cost_usd"]][:1]
    return Section(
        id=ID,
        title=TITLE,
        summary=f"{summary}." if charges else "None.",
        totals={
            "costUsd": cost,
            "usualUsd": usual,
            "unpricedResponses": unpriced["response"],
            "unpricedSlices": unpriced["slice"],
        },
        items=context.visible([_item(context, session) for session in costliest]),
    )


def _usual(context: Context) -> float | None:
    """The median of the same span on earlier days or weeks. Days off do not count."""
    window = context.window
    length = window.end - window.start
    step = timedelta(days=max(ceil(length / timedelta(days=1) - 0.05), 1))  # a day can be 25 hours
    periods = max(BASELINE_DAYS // step.days, MIN_PERIODS + 1)
    before = Window(window.start - periods * step, window.start - timedelta.resolution)
    costs: dict[int, float] = defaultdict(float)
    for charge in charges_in(context.graph, before):
        period, offset = divmod(charge.at - before.start, step)
        if charge.cost_usd and offset <= length:
            costs[period] += charge.cost_usd
    return round(median(costs.values()), 4) if len(costs) >= MIN_PERIODS else None


def _against(ratio: float) -> str:
    if 0.9 <= ratio <= 1.1:
        return "about"
    return f"{ratio:.1f} times" if ratio > 1 else f"{min(1 - ratio, 0.99):.0%} below"


def _item(context: Context, session: Values) -> Values:
    person = context.people.name(session["person"])
    ids = [c.commit_id for c in context.charges if c.spender == session["id"] and c.commit_id]
    made = context.graph.rows(_MADE, ids=ids) if ids else []
    lead = f"Costliest session: {usd(session['cost_usd'])}"
    public = lead + "".join(f", which made “{one_line(c['title'], 80)}”" for c in made)
    titled = f"{lead}, “{one_line(topic(session['title']), 64)}”"
    whose = ", ".join(filter(None, (person, session["name"])))
    return {
        "id": f"{ID}:{session['name']}",
        "text": f"{public if made and not says_enough(session['title']) else titled} ({whose})",
        "publicText": public,
        "nodes": [session["id"]],
        "sessionTitle": session["title"],
        "person": person,
        "costUsd": session["cost_usd"],
    }
