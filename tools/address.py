"""Where the book is published. The publishing workflow says so; a local build has no address."""

import os
from dataclasses import dataclass

from twinlib._version import __version__

WHEEL = f"twinlib-{__version__}-py3-none-any.whl"
# Colab and Binder open notebooks from a repository only, so the workflow fills this branch.
BRANCH = "published-notebooks"


@dataclass(frozen=True)
class Address:
    """The site's URL, and its repository on GitHub, as owner/name."""

    site: str
    repository: str

    def file(self, path: str) -> str:
        """Give the URL of a file of the site."""
        return f"{self.site.rstrip('/')}/{path}"

    def colab(self, notebook: str) -> str:
        """Give the URL that opens a worked notebook in Colab."""
        folder = f"{self.repository}/blob/{BRANCH}"
        return f"https://colab.research.google.com/github/{folder}/{notebook}"

    def binder(self, notebook: str) -> str:
        """Give the URL that opens a worked notebook on Binder."""
        return f"https://mybinder.org/v2/gh/{self.repository}/{BRANCH}?urlpath=lab/tree/{notebook}"


def published_address() -> Address | None:
    """Read the address from the environment."""
    site = os.environ.get("BOOK_URL")
    return Address(site, os.environ["BOOK_REPOSITORY"]) if site else None
