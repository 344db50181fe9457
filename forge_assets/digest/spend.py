"""What was spent against the usual, and the costliest session.

The usual is the median of the same span over the 28 days before, or four spans before a longer
window. Spans with no spend are left out, and three must remain.
"""

from datetime import timedelta
from math import ceil
from statistics import median

from forge_assets.digest.context import Context, Report, no_data
from forge_assets.digest.people import says_enough
from forge_assets.model.results import SessionRow, Values
from forge_assets.model.text import one_line, plural, usd
from forge_assets.model.times import Window
from forge_assets.queries.base import ADD_TRANSCRIPTS
from forge_assets.queries.charges import first_charged_at, spending

ID, TITLE = "spend", "Spend"
BASELINE_DAYS, MIN_PERIODS = 28, 3

_MADE = """
SELECT title FROM commits WHERE list_contains($ids, id) AND NOT stub
ORDER BY occurred_at, id LIMIT 1
"""


def report(context: Context) -> Report:
    is_before_any = context.graph.is_past and context.graph.snapshot.tables["sessions"]
    if first_charged_at(context.graph) is None and not is_before_any:
        return no_data(f"no agent sessions. {ADD_TRANSCRIPTS.rstrip('.')}")
    earlier = _earlier_spans(context.window)
    everything = spending(context.graph, context.window, *earlier)
    spent = everything.within(context.window)
    costs = [*filter(None, (everything.within(span).cost_usd for span in earlier))]
    cost, usual = spent.cost_usd, round(median(costs), 4) if len(costs) >= MIN_PERIODS else None
    unpriced = {"response": spent.unpriced_responses, "slice": spent.unpriced_slices}
    summary = usd(cost).capitalize()
    if cost and usual:
        summary += f", {_against(cost / usual)} the usual {usd(usual)}"
    for noun in filter(unpriced.get, unpriced):
        summary += f"; {plural(unpriced[noun], noun)} unpriced"
    if uncounted := spent.uncounted_sessions:
        summary += f"; {plural(uncounted, 'session')} not fully counted"
    costliest = [session for session in context.sessions if session["costUsd"]][:1]
    items = context.visible(_item(context, session) for session in costliest)
    totals = {
        "costUsd": cost,
        "usualUsd": usual,
        "unpricedResponses": spent.unpriced_responses,
        "unpricedSlices": spent.unpriced_slices,
    }
    return Report(f"{summary}." if spent.charges else "None.", items, totals=totals)


def _earlier_spans(window: Window) -> list[Window]:
    """The same span on earlier days or weeks."""
    length = window.end - window.start
    step = timedelta(days=max(ceil(length / timedelta(days=1) - 0.05), 1))  # a day can be 25 hours
    periods = max(BASELINE_DAYS // step.days, MIN_PERIODS + 1)
    starts = (window.start - back * step for back in range(1, periods + 1))
    return [Window(start, start + min(length, step - timedelta.resolution)) for start in starts]


def _against(ratio: float) -> str:
    if 0.9 <= ratio <= 1.1:
        return "about"
    return f"{ratio:.1f} times" if ratio > 1 else f"{min(1 - ratio, 0.99):.0%} below"


def _item(context: Context, session: SessionRow) -> Values:
    ids = context.work.where(lambda charge: charge.session_id == session["id"]).commits
    made = context.graph.rows(_MADE, ids=[*ids]) if ids else []
    lead = f"Costliest session: {usd(session['costUsd'])}"
    public = lead + "".join(f", which made “{one_line(c['title'], 80)}”" for c in made)
    titled = f"{lead}, “{one_line(session['title'], 64)}”"
    whose = ", ".join(filter(None, (session["person"], session["session"])))
    return {
        "id": f"{ID}:{session['session']}",
        "text": f"{public if made and not says_enough(session) else titled} ({whose})",
        "publicText": public,
        "nodes": [session["id"]],
        "sessionTitle": session["title"],
        "person": session["person"],
        "costUsd": session["costUsd"],
    }
