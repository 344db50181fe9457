"""The dashboard's routes. Each calls the facade, and renders a template."""

import secrets
from collections.abc import Awaitable, Callable
from datetime import UTC, timedelta
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import jinja2
import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from forge_assets.model.bundled import bundled
from forge_assets.model.edges import RULE_WORDS
from forge_assets.model.errors import ForgeAssetsError, UsageError, reporting_no_memory
from forge_assets.model.results import WHY_PARTS, Values
from forge_assets.model.text import one_line
from forge_assets.model.times import parse_day
from forge_assets.project.advice import reworded
from forge_assets.project.live import LiveProject
from forge_assets.web.picture import layout

Form = dict[str, str]
_MAX_FORM_BYTES = 100_000
_CONTROLS = {
    "--since": "a longer window",
    "`forge-assets health`": "the Health page",
    "`forge-assets rejects list`": "the Health page",
}
_HEADERS = {
    # Plotly styles its plots inline. No script may be inline, and nothing may come from outside.
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Dashboard:
    def __init__(self, project: LiveProject) -> None:
        self.project = project
        self._token = secrets.token_urlsafe()
        loader = jinja2.FileSystemLoader(bundled("resources") / "templates")
        self._templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True)
        self._templates.filters["line"] = one_line
        self._templates.filters["reworded"] = lambda text: reworded(text or "", _CONTROLS)
        self._templates.globals |= {
            "project": project.root.name,
            "token": self._token,
            "url": _url,
            "rules": RULE_WORDS,
            "parts": WHY_PARTS,
        }

    def app(self) -> Starlette:
        pages = {
            "/": self.digest,
            "/patterns": self.patterns,
            "/plots": self.plots,
            "/search": self.search,
            "/node": self.node,
            "/why": self.why,
            "/health": self.health,
        }
        actions = {
            "/patterns/suppress": self.suppress,
            "/patterns/unsuppress": self.unsuppress,
            "/health/retry": self.retry,
        }
        plotly = find_spec("plotly")
        script = Path(str(plotly and plotly.origin)).parent / "package_data" / "plotly.min.js"
        routes = [
            *(Route(path, self._page(view)) for path, view in pages.items()),
            *(Route(path, self._action(act), methods=["POST"]) for path, act in actions.items()),
            Route("/plotly.min.js", lambda _: FileResponse(script)),
            Mount("/static", StaticFiles(directory=bundled("resources") / "static")),
        ]
        hosts = Middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
        return Starlette(
            routes=routes, middleware=[hosts], exception_handlers={ForgeAssetsError: self._failed}
        )

    def digest(self, query: Form) -> Values:
        today = self.project.today()
        day = parse_day(query.get("date") or today.date() - timedelta(days=1), today.tzinfo or UTC)
        earlier, later = day - timedelta(days=1), day + timedelta(days=1)
        digest = self.project.digest(date=day)
        return {"digest": digest, "earlier": earlier, "later": later, "today": today.date()}

    def patterns(self, query: Form) -> Values:
        since = query.get("since") or "30d"
        found = self.project.patterns(since=since)
        return {"found": found, "since": since, "hidden": self.project.suppressions()}

    def plots(self, _: Form) -> Values:
        return {"series": msgspec.to_builtins(self.project.trends())}

    def search(self, query: Form) -> Values:
        text = query.get("q", "").strip()[:500]
        meant = self.project.knowledge.ask(text, limit=5).rows if text else []
        return {"q": text, "named": self.project.find(text) if text else [], "meant": meant}

    def node(self, query: Form) -> Values:
        node, neighbours = self.project.node(query.get("id", ""))
        story = self.project.why(node["name"]) if node["type"] == "File" else None
        picture = layout(neighbours)
        return {"node": node, "neighbours": neighbours, "picture": picture, "story": story}

    def why(self, query: Form) -> Values:
        return {"story": self.project.why(query.get("path", ""), limit=50)}

    def health(self, _: Form) -> Values:
        return {"health": self.project.health(), "rejects": self.project.rejects().rows}

    def suppress(self, form: Form) -> str:
        self.project.suppress(form.get("id", ""))
        return "/patterns"

    def unsuppress(self, form: Form) -> str:
        self.project.unsuppress(form.get("id", ""))
        return "/patterns"

    def retry(self, _: Form) -> str:
        self.project.rejects(retry=True)
        return "/health"

    def _page(self, view: Callable[[Form], Values]) -> Callable[[Request], Response]:
        def endpoint(request: Request) -> Response:
            warnings = self.project.begin_request()
            with reporting_no_memory():
                values = view(dict(request.query_params))
            return self._render(view.__name__, values | {"warnings": warnings})

        return endpoint

    def _action(self, act: Callable[[Form], str]) -> Callable[[Request], Awaitable[Response]]:
        async def endpoint(request: Request) -> Response:
            body = b""
            async for chunk in request.stream():
                body = (body + chunk)[:_MAX_FORM_BYTES]
            form = dict(parse_qsl(body.decode(errors="replace")))
            if not secrets.compare_digest(form.get("token", "").encode(), self._token.encode()):
                message = "That form is out of date. Reload its page."
                return self._render("error", {"message": message}, 403)
            await run_in_threadpool(self.project.begin_request)
            with reporting_no_memory():
                return RedirectResponse(await run_in_threadpool(act, form), 303)

        return endpoint

    def _failed(self, _: Request, error: Exception) -> Response:
        status = 400 if isinstance(error, UsageError) else 500
        return self._render("error", {"message": str(error)}, status)

    def _render(self, page: str, values: Values, status: int = 200) -> Response:
        template = self._templates.get_template(f"dashboard/{page}.html")
        return HTMLResponse(template.render(values, page=page), status, _HEADERS)


def _url(route: str, **query: object) -> str:
    return f"{route}?{urlencode(query)}"
