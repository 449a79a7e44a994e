"""The report as one web page, which needs no other file, no script and no network."""

from math import tanh
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from crib_agents.arena.reports import grids
from crib_agents.arena.reports.document import Json
from crib_agents.arena.reports.plots import plots_of
from crib_agents.players.failure import printable

TEMPLATE = Path(__file__).with_name("page.html")


def html_text(report: Json) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(printable=printable, shade=_shade)
    rated = "ratings" in report
    return environment.from_string(TEMPLATE.read_text(encoding="utf-8")).render(
        title=grids.title(report),
        conditions=grids.conditions(report),
        versions=grids.versions_text(report),
        agents=report["agents"],
        summary=grids.ratings_grid(report) if rated else grids.summary_grid(report),
        cross=grids.cross_grid(report) if rated else None,
        matches=[grids.match_grid(match) for match in report["results"]],
        plots=plots_of(report),
    )


def _shade(figure: grids.Figure) -> str:
    """The colour of a win rate. It changes fastest near a half, where sound players differ."""
    lead = float(figure.value.rstrip("%") or 50) - 50
    return f"rgb({'31 122 92' if lead > 0 else '194 89 59'} / {0.42 * tanh(abs(lead) / 12):.2f})"
