"""Is the graph whole and up to date?"""

from forge_assets.web.site import Page, Query, Site


def health(site: Site, _: Query) -> Page:
    return Page("health", {"health": site.project.health(), "rejects": site.project.rejects().rows})


def retry(site: Site, _: Query) -> None:
    site.project.rejects(retry=True)
