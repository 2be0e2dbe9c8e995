"""Draw a chart as inline SVG."""

import math
from xml.etree.ElementTree import Element, SubElement

from hardwon.improve.report.sections import MEASURES, written
from hardwon.records.charts import Chart

_WIDTH, _HEIGHT = 480, 190
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 470, 10, 164
_MOST_LABELS = 6


def svg_of(chart: Chart) -> Element:
    """A dot for each figure and a bar for its interval. The numbers are in the table beside it."""
    measure, labels = MEASURES[chart.measure], [row.label for row in chart.rows]
    high = measure.high or _round_up(max(max(it.value or 0, *(it.interval or (0,))) for it in chart.rows))

    def x(place: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * place / chart.width

    def y(value: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (value - measure.low) / (high - measure.low)

    svg = Element("svg", {"viewBox": f"0 0 {_WIDTH} {_HEIGHT}", "role": "img", "aria-label": chart.title})
    for value in (measure.low + (high - measure.low) * quarter / 4 for quarter in range(5)):
        _shape(svg, "line", "grid", x1=_LEFT, x2=_RIGHT, y1=y(value), y2=y(value))
        _shape(svg, "text", "end", x=_LEFT - 6, y=y(value) + 4).text = measure.write(value)
    last = len(labels) - 1
    if chart.joined or last >= _MOST_LABELS:
        _shape(svg, "text", "start", x=_LEFT, y=_HEIGHT - 6).text = labels[0]
        _shape(svg, "text", "end", x=_RIGHT, y=_HEIGHT - 6).text = labels[last]
    else:
        for row in chart.rows:
            _shape(svg, "text", "middle", x=x(row.x), y=_HEIGHT - 6).text = row.label
    if chart.joined:
        _shape(svg, "polyline", "trend").set("points", " ".join(f"{x(at):.1f},{y(v):.1f}" for at, v in chart.known))
    for row in chart.rows:
        if row.value is not None:
            low, top = row.interval or (row.value, row.value)
            _shape(svg, "line", "interval", x1=x(row.x), x2=x(row.x), y1=y(low), y2=y(top))
            dot = _shape(svg, "circle", "dot", cx=x(row.x), cy=y(row.value), r=3.5)
            SubElement(dot, "title").text = f"{row.label}: {written(row, measure)}, n={row.count:,}"
    return svg


def _shape(svg: Element, tag: str, style: str, **places: float) -> Element:
    return SubElement(svg, tag, {"class": style} | {name: f"{place:.1f}" for name, place in places.items()})


def _round_up(value: float) -> float:
    """To a top of the axis whose quarters are round."""
    if not 0 < value < math.inf:
        return 1
    scale = 10.0 ** math.floor(math.log10(value))
    return next((step * scale for step in (1, 1.2, 2, 4, 6, 8) if step * scale >= value), 10 * scale)
