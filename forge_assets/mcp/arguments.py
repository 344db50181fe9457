"""Argument types that several tools share."""

from typing import Annotated

from pydantic import Field

Limit = Annotated[int, Field(ge=1, le=1000, description="The most rows to return.")]
Days = Annotated[float | None, Field(gt=0, le=36_500, description="The window, in days.")]
AsOf = Annotated[str | None, Field(description="Answer as at this ISO 8601 time.")]
NodeName = Annotated[str, Field(description="A node's id, a path, a name or an ADR's number.")]
