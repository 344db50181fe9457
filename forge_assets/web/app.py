"""The dashboard's routes, and what happens round each page and each form."""

import secrets
import time
from collections.abc import Awaitable, Callable, Sequence
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from forge_assets.delivery.tables import Phase
from forge_assets.live import LiveProject
from forge_assets.model.bundled import bundled
from forge_assets.model.errors import ForgeAssetsError, UsageError, reporting_no_memory
from forge_assets.model.messages import kind_of, text_of
from forge_assets.web.pages import (
    code,
    commits,
    decisions,
    findings,
    health,
    home,
    nodes,
    plans,
    rules,
    search,
    sessions,
    spend,
)
from forge_assets.web.rendering import templates
from forge_assets.web.site import Page, Query, Site

View = Callable[[Site, Query], Page]
Act = Callable[[Site, Query], None]

PAGES: dict[str, View] = {
    "/": home.home,
    "/patterns": findings.patterns,
    "/finding": findings.finding,
    "/sessions": sessions.sessions,
    "/spend": spend.spend,
    "/code": code.code,
    "/why": code.why,
    "/review": code.review,
    "/commits": commits.commits,
    "/decisions": decisions.decisions,
    "/rules": rules.rules,
    "/counted": rules.counted,
    "/plots": plans.plots,
    "/search": search.search,
    "/node": nodes.node,
    "/health": health.health,
    "/findings": findings.patterns,  # people type the names of the tabs
    "/plans": plans.plots,
}
ACTIONS: dict[str, tuple[Act, str]] = {
    "/patterns/suppress": (findings.suppress, "Suppress it for 7 days"),
    "/patterns/unsuppress": (findings.unsuppress, "Show it again"),
    "/health/retry": (health.retry, "Read the rejects again"),
}
_MAX_FORM_BYTES = 100_000
_IDLE_SECONDS = 3600
_SHOWN_ANYWAY = ("rejects", "bad-settings")
"""These have notices of their own, which last as long as they do."""
_HEADERS = {
    # Plots are styled inline. No script may be inline, and nothing may come from outside.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Dashboard:
    def __init__(self, project: LiveProject) -> None:
        self._site, self._token = Site(project), secrets.token_urlsafe()
        self._templates = templates(self._site, self._token)
        self._visited_at = time.monotonic()
        project.after_refresh = self._get_ready

    def app(self) -> Starlette:
        plotly = find_spec("plotly")
        script = Path(str(plotly and plotly.origin)).parent / "package_data" / "plotly.min.js"
        routes = [
            *(Route(path, self._page(view)) for path, view in PAGES.items()),
            *(Route(path, self._action(path), methods=["POST"]) for path in ACTIONS),
            Route("/plotly.min.js", lambda _: FileResponse(script)),
            Mount("/static", StaticFiles(directory=bundled("resources") / "static")),
        ]
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
        handlers = dict.fromkeys((ForgeAssetsError, HTTPException), self._failed)
        return Starlette(routes=routes, middleware=[hosts], exception_handlers=handlers)

    def _get_ready(self) -> None:
        """Work out what the main pages open with, before anyone asks."""
        if time.monotonic() - self._visited_at > _IDLE_SECONDS:
            return
        for path in ("/", "/patterns", "/sessions", "/spend", "/code", "/decisions", "/rules"):
            PAGES[path](self._site, {})
        findings.patterns_in(self._site, self._site.whole_period().window)

    def _page(self, view: View) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            self._visited_at = time.monotonic()
            warnings, query = self._site.project.begin_request(), dict(request.query_params)
            with reporting_no_memory():
                return self._render(request, view(self._site, query), warnings=warnings)

        return endpoint

    def _action(self, path: str) -> Callable[[Request], Awaitable[Response]]:
        act, label = ACTIONS[path]

        async def endpoint(request: Request) -> Response:
            body = b""
            async for chunk in request.stream():
                body = (body + chunk)[:_MAX_FORM_BYTES]
            form = dict(parse_qsl(body.decode(errors="replace")))
            back = form.get("back", "")
            back = back if back.partition("?")[0] in PAGES else path.rpartition("/")[0]
            if not secrets.compare_digest(form.get("token", "").encode(), self._token.encode()):
                values = {"action": path, "label": label, "id": form.get("id", ""), "back": back}
                return self._render(request, Page("stale", values), 403)
            await run_in_threadpool(self._site.project.begin_request)
            with reporting_no_memory():
                await run_in_threadpool(act, self._site, form)
            return RedirectResponse(back, 303)

        return endpoint

    def _failed(self, request: Request, error: Exception) -> Response:
        status, message = 400 if isinstance(error, UsageError) else 500, text_of(error)
        sought = request.query_params.get("id") or request.query_params.get("path") or ""
        if isinstance(error, HTTPException):
            status, message = error.status_code, "There is no page at this address."
            sought = request.url.path.strip("/").rpartition("/")[2]
        values = {"message": message, "status": status, "sought": sought.rpartition(":")[2][:200]}
        return self._render(request, Page("error", values), status)

    def _render(
        self, request: Request, page: Page, status: int = 200, warnings: Sequence[str] = ()
    ) -> Response:
        snapshot, query = self._site.service.usable_snapshot(), dict(request.query_params)
        around = {
            "route": request.url.path,
            "query": query,
            "dates": _dates(query, page),
            "has_plans": bool(snapshot and snapshot.tables[Phase.table]),
            "rejected": snapshot.rejects if snapshot else 0,
            "settings_problem": self._settings_problem(),
            "warnings": [warning for warning in warnings if kind_of(warning) not in _SHOWN_ANYWAY],
        }
        html = self._templates.get_template(f"dashboard/{page.template}.html").render(
            around | page.values
        )
        return HTMLResponse(html, status, _HEADERS)

    def _settings_problem(self) -> str | None:
        try:
            self._site.service.current_workspace()
        except ForgeAssetsError as error:
            return str(error)
        return None


def _dates(query: Query, page: Page) -> Query:
    """The days that were chosen, which every tab keeps."""
    if query.get("since") and "period" in page.values:
        return {key: str(day) for key, day in page.values["period"].query.items()}
    is_asked = page.template != "error"  # they may be the very fault
    return {key: query[key] for key in ("date", "from", "to") if key in query and is_asked}
