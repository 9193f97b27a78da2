"""Claims that depend on a stage's place in the operator."""

from typing import Any

from banach.components import Claim, Site


def on_points(site: Site[Any, Any], *claims: Claim) -> list[Claim]:
    """The `claims` if the stage reads a field at scattered points, and otherwise none."""
    return list(claims) if site.input.layout == "points" else []
