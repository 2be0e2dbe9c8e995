"""The manual's examples run, its links lead somewhere, and its reference is current."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tools import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
TUTORIAL = ROOT / "docs" / "tutorial.md"
WITH_EXAMPLES = [page for page in PAGES if page != TUTORIAL and EXAMPLE.search(page.read_text())]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda page: page.name)
def test_a_pages_examples_run_top_to_bottom(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    text, names = page.read_text(), {"__name__": "__main__"}

    for example in EXAMPLE.finditer(text):
        lines_before = "\n" * text.count("\n", 0, example.start(1))
        exec(compile(lines_before + example[1], page, "exec"), names)


def test_the_tutorial_works_as_it_is_typed_in_an_empty_folder(tmp_path):
    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        print(done.stdout)
        return done.stdout

    for language, block in re.findall(r"(?ms)^```([\w ]+)\n(.*?)^```", TUTORIAL.read_text()):
        if language == "python":
            name = block.splitlines()[0].removeprefix("# ")
            (tmp_path / name).write_text(block)
            printed = run(name)
        elif language == "sh":
            for line in block.splitlines():
                printed = run("-m", *shlex.split(line))
        elif language == "text":
            assert printed == block


def test_the_reference_is_what_the_code_gives():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.render(), "Run `python -m tools.reference`."


def test_the_reference_describes_every_variable_in_the_source_and_no_other():
    sources = (it.read_text(encoding="utf-8") for it in (ROOT / "src").rglob("*.py"))
    described = re.findall(r"(?m)^\| `(HARDWON_\w+)` \|.*\| \S.* \|$", reference.PAGE.read_text(encoding="utf-8"))

    assert set(described) == {name for source in sources for name in re.findall(r"HARDWON_\w+", source)}


def test_the_table_of_layers_is_the_import_contract():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    [layers] = [contract["layers"] for contract in contracts if "layers" in contract]
    rows = re.findall(r"(?m)^\| (`.*?`) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))

    assert [row.replace("`", "").replace(", ", " | ") for row in rows] == layers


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
