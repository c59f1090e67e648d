import re
from pathlib import Path

import pytest

from tools.reference import DOCS, PAGES

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


@pytest.mark.parametrize("page", PAGES)
def test_the_reference_matches_the_code(page):
    assert (DOCS / page).read_text("utf-8") == PAGES[page](), "run `make docs`"


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in MANUAL[1:] if f"docs/{page.name}" not in readme] == []
