"""A published book links only to what is published, and a local one to none of it."""

import os
import zipfile
from types import SimpleNamespace

import pytest

from address import BRANCH
from built_pages import lessons
from gather_site import gather
from page_buttons import set_buttons
from slides import lesson_parts, write_slides
from tests.book.built import HTML, PAGES, ROOT, built, parsed

SITE = "https://example.org/book"


def button_links(page):
    context = {
        "header_buttons": [{"label": "download-buttons", "buttons": []}],
        "pathto": lambda path, resource: path,
    }
    set_buttons(SimpleNamespace(srcdir=ROOT), page, "", context, None)
    return [b["url"] for menu in context["header_buttons"] for b in menu["buttons"] if "url" in b]


def test_launch_buttons_appear_only_with_an_address():
    links = parsed(built("book/lslmtsvm")).select("a[href*='colab.'], a[href*='mybinder.']")
    assert len(links) == (2 if os.environ.get("BOOK_URL") else 0)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("BOOK_URL", SITE)
    monkeypatch.setenv("BOOK_REPOSITORY", "owner/name")
    (tmp_path / "html").symlink_to(HTML)
    write_slides(ROOT, HTML, tmp_path / "slides", lesson_parts(ROOT))
    (tmp_path / "twinlib.pdf").write_bytes(b"%PDF")
    gather(tmp_path, tmp_path / "site")
    return tmp_path / "site"


def test_every_published_link_leads_to_a_published_file(site):
    worked = zipfile.ZipFile(site / "worked.zip")
    for page in PAGES:
        links = button_links(page)
        assert len(links) == 6 or page not in lessons(ROOT)
        for link in links:
            if link.startswith(SITE):
                assert (site / link.removeprefix(f"{SITE}/")).is_file(), link
            else:
                _, _, path = link.partition(f"/{BRANCH}")
                notebook = path.removeprefix("?urlpath=lab/tree")
                assert "owner/name" in link and f"worked{notebook}" in worked.namelist(), link
    wheel = next(site.glob("*.whl")).name
    assert f"{SITE}/{wheel}" in worked.read("worked/04-lslmtsvm.ipynb").decode()
    assert f"refs/heads/{BRANCH}" in (ROOT / ".github/workflows/publish.yml").read_text()
