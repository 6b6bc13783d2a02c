"""What the book's check cells call, to tie a page's formulas and figures to its computation.

Each function prints a record of what it tied. nbval vouches for the records, and
``tools/untied.py`` compares them with the page. CONTRIBUTING.md has the manual.
"""

from tools.ties.checks import defined, displayed, quoted, spelled

__all__ = ["defined", "displayed", "quoted", "spelled"]
