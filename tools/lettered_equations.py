"""A Sphinx extension that numbers the equations of an unnumbered page as (B.1), by its initial.

Sphinx would count them (1), (2), …, which a reader takes for the papers' own numbers.
"""

import posixpath

from sphinx.application import Sphinx
from sphinx.environment import BuildEnvironment


def letter_equations(app: Sphinx, env: BuildEnvironment) -> list[str]:
    """Replace the numbers that have no chapter in them. Sphinx writes those pages again itself."""
    for page, numbers in env.toc_fignumbers.items():
        equations = numbers.get("displaymath", {})
        for count, (label, number) in enumerate(equations.items(), start=1):
            if len(number) == 1:
                equations[label] = (posixpath.basename(page)[0].upper(), count)
    return []


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    # Sphinx assigns its numbers at the default priority, 500.
    app.connect("env-get-updated", letter_equations, priority=600)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
