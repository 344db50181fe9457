"""Is the graph whole and up to date?"""

from forge_assets.queries.health import check_health
from forge_assets.web.site import Page, Query, Site


def health(site: Site, _: Query) -> Page:
    """It uses the last good settings, so that it can be read while they have a fault."""
    state = check_health(site.service.workspace)
    return Page("health", {"health": state, "rejects": site.project.rejects().rows})


def retry(site: Site, _: Query) -> None:
    site.project.rejects(retry=True)
