"""Every figure of an analysis as files: SVG, PDF and the data behind it."""

from collections.abc import Iterable, Iterator

from engine.figures.catalogue import Chart
from engine.spreadsheets import csv_text

FORMS = ("svg", "pdf", "csv")


def figure_file(chart: Chart, form: str, caveat: str = "") -> bytes:
    if form == "csv":
        data = chart.data()
        if not caveat:
            return csv_text(data.columns, data.rows).encode()
        return csv_text([*data.columns, "caveat"], ([*row, caveat] for row in data.rows)).encode()
    from engine.figures.drawing import draw  # matplotlib is slow to import, and pages do not need it

    return draw(chart, form, caveat)


def figure_files(charts: Iterable[Chart], caveat: str = "") -> Iterator[tuple[str, bytes]]:
    for chart in charts:
        for form in () if chart.why else FORMS:
            yield f"{chart.name}.{form}", figure_file(chart, form, caveat)
