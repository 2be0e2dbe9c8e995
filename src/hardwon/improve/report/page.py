"""Write the report as one HTML file. It is built as a tree of elements, so no text can become markup."""

from xml.etree.ElementTree import Element, SubElement, tostring

from hardwon.improve.report.charts import svg_of
from hardwon.improve.report.sections import Section, measures_of, sections_of, summary_of, title_of
from hardwon.records.reports import Report

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_PROSE = frozenset({"task", "reply", "lesson", "effect", "right answer", "theme", "name", "step"})
_IDS = frozenset({"id", "episode", "latest episode"})
_STYLE = """
:root { color-scheme: light dark; --ink: light-dark(#1c2330, #e4e8ef); --soft: light-dark(#5a6475, #a0a9b8);
  --rule: light-dark(#dde1e8, #343b48); --mark: light-dark(#1f62b8, #7db3f7) }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); max-width: 68rem; margin: 2rem auto; padding: 0 1rem;
  overflow-wrap: anywhere }
h1 { margin-bottom: 0 } h2 { margin: 2.5rem 0 .25rem } h3 { margin: 1.5rem 0 0; font-size: 1rem }
p { margin: .25rem 0 .75rem } .soft, th, dt { color: var(--soft) }
dl { display: flex; flex-wrap: wrap; gap: 1rem }
dl div { border: 1px solid var(--rule); border-radius: 6px; padding: .5rem 1rem; flex: 1 1 8rem }
dd { margin: 0; font-size: 1.6rem; font-weight: 600 }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(24rem, 100%), 1fr)); gap: 1rem }
figure { margin: 0 0 1rem } figcaption { font-weight: 600 }
svg text { font-size: 11px; fill: var(--soft) } .end { text-anchor: end } .middle { text-anchor: middle }
.grid { stroke: var(--rule) } .trend { fill: none; stroke: var(--mark); stroke-width: 1.5 } .dot { fill: var(--mark) }
.interval { stroke: var(--mark); stroke-width: 7; opacity: .22 }
.table { overflow-x: auto } table { border-collapse: collapse; width: 100%; font-size: 13px }
th, td { text-align: left; vertical-align: top; padding: .3rem .9rem .3rem 0; border-bottom: 1px solid var(--rule);
  white-space: nowrap; font-variant-numeric: tabular-nums; unicode-bidi: isolate }
td.prose { white-space: normal; min-width: 12rem; width: 40% } td.id { font: 11px/1.8 ui-monospace, monospace }
"""


def as_html(report: Report) -> str:
    """A whole page, which has no script and makes no request."""
    html = Element("html", lang="en")
    head = SubElement(html, "head")
    SubElement(head, "meta", charset="utf-8")
    SubElement(head, "meta", {"http-equiv": "Content-Security-Policy", "content": _POLICY})
    SubElement(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    # Or a browser would ask the page's server for an icon.
    SubElement(head, "link", rel="icon", href="data:,")
    _add(head, "title", title_of(report))
    _add(head, "style", _STYLE)
    main = SubElement(SubElement(html, "body"), "main")
    _add(main, "h1", title_of(report))
    _add(main, "p", f"{report.at:%Y-%m-%d %H:%M} UTC {report.id or ''}", "soft")
    _add(main, "p", summary_of(report))
    tiles = SubElement(main, "dl")
    for name, measure in measures_of(report).items():
        value, tile = getattr(report.overall, name).value, SubElement(tiles, "div")
        _add(tile, "dt", measure.title)
        _add(tile, "dd", "-" if value is None else measure.write(value))
    main.extend(map(_section, sections_of(report)))
    return f"<!doctype html>\n{tostring(html, encoding='unicode', method='html')}\n"


def _section(section: Section) -> Element:
    element = Element("section")
    _add(element, "h3" if section.minor else "h2", section.title)
    if section.note:
        _add(element, "p", section.note, "soft")
    if section.charts:
        charts = _add(element, "div", "", "charts")
        for chart in section.charts:
            figure = SubElement(charts, "figure")
            _add(figure, "figcaption", chart.title)
            figure.append(svg_of(chart))
    if section.rows:
        table = SubElement(_add(element, "div", "", "table"), "table")
        top = SubElement(table, "tr")
        for heading in section.headings:
            _add(top, "th", heading).set("scope", "col")
        for row in section.rows:
            line = SubElement(table, "tr")
            for heading, cell in zip(section.headings, row, strict=True):
                _add(line, "td", cell, "prose" if heading in _PROSE else "id" if heading in _IDS else None)
    return element


def _add(parent: Element, tag: str, text: str, style: str | None = None) -> Element:
    element = SubElement(parent, tag, {"class": style} if style else {})
    element.text = text
    return element
