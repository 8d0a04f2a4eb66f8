"""The report as one HTML page that needs no network."""

from pathlib import Path

import jinja2

from signal_veto.domain.rules import Thresholds
from signal_veto.outcomes.closed_trades import ClosedTrades
from signal_veto.outcomes.plots import against_thresholds, equity_curves
from signal_veto.outcomes.report import Report


def render_page(report: Report, book: ClosedTrades, thresholds: Thresholds, synthetic: bool) -> str:
    source = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    template = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined).from_string(source)
    plots = (
        {"equity": equity_curves(book), "thresholds": against_thresholds(book, thresholds)} if report.sections else {}
    )
    return template.render(report=report, plots=plots, synthetic=synthetic)
