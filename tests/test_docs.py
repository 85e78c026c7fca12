"""The manual's links, and the source files that it names."""

import re

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "tests/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", prose(page), re.M)}


@each_page
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


@each_page
def test_every_source_file_that_is_named_exists(page):
    names = re.findall(r"`(\w+/[\w/]+\.(?:c|h|cl|py))`", prose(page))
    folders = ROOT, ROOT / "src", ROOT / "tests"
    assert {name for name in names if not any((folder / name).exists() for folder in folders)} <= {"CL/cl.h"}


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\]\(docs/([\w-]+\.md)", prose(PAGES[0]))) == {page.name for page in ROOT.glob("docs/*.md")}
