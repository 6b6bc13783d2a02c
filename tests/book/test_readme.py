"""The README's examples run, and its links lead somewhere."""

import re

import pytest

from tests.book.built import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
DERIVATION, *OTHERS = re.findall(r"```python\n(.*?)```", README, re.DOTALL)


def test_the_first_example_prints_what_the_readme_says(capsys):
    exec(DERIVATION, {})
    formula, agrees = capsys.readouterr().out.splitlines()
    assert f"`{formula}`" in README
    assert agrees == "True"


@pytest.mark.parametrize("example", OTHERS, ids=lambda code: code.split()[1])
def test_the_other_examples_run(example, capsys):
    exec(example, {})
    assert capsys.readouterr().out


def test_links_lead_to_files():
    assert [path for path in re.findall(r"\]\((.*?)\)", README) if not (ROOT / path).exists()] == []
