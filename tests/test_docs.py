"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [it for it in PAGES if EXAMPLE.search(it.read_text())], ids=lambda page: page.name)
def test_a_pages_examples_run_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(), {"__name__": "__main__"}

    for example in EXAMPLE.finditer(text):
        lines_before = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(lines_before + example[1], page, "exec"), names)


def test_every_link_leads_to_a_file_and_every_page_is_in_the_readme():
    links = {
        (page, (page.parent / target).resolve())
        for page in PAGES
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)[^)]*\)", page.read_text())
    }

    assert [(page.name, target.name) for page, target in links if not target.exists()] == []
    assert set(PAGES[1:]) <= {target for page, target in links if page == PAGES[0]}


def test_every_link_to_a_section_leads_to_a_heading():
    def sections(page):
        prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
        return {
            re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", prose)
        }

    broken = [
        (page.name, target, section)
        for page in PAGES
        for target, section in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)\)", page.read_text())
        if section not in sections(page.parent / target if target else page)
    ]

    assert broken == []
