"""List the equations and figures that no check cell ties to the computation.

python tools/untied.py                    every page
python tools/untied.py lstwsvm README     these two
"""

import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Timings cannot be tests, so the benchmarks are a source. The plan's numbers are its weeks.
EXEMPT = {"benchmarks", "course-plan"}
ADVICE = (
    "Tie each of these in a check cell. If it is in text that you added for your own course, "
    "put a line <!-- own text --> above that text, and a line <!-- end --> below it."
)

DISPLAY = re.compile(r"\$\$(.*?)\$\$(?: *\(([\w-]+)\))?", re.S)
RECORD = re.compile(r"^(quoted|displayed|defined)(?: on (\S+))?: (.*(?:\n {4}.*)*)", re.M)
# What an instructor puts between these two comments is theirs, and needs no check.
OWN_TEXT = re.compile(r"<!-- *own text *-->.*?<!-- *end *-->", re.S)
NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
COUNT = (
    r"(?:\d+|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven"
    r"|eigh|nine)teen|twenty)"
)
FIGURE = re.compile(
    rf"(?<![\w.])(?:(?P<measure>(?:(?<![^ (])[-+])?{NUMBER}"
    r"(?:\\?%|×| (?:per cent|times|points?|ms|seconds|[kmg]b)\b)"
    rf"|{COUNT} (?:times|(?:out )?of (?:the |its |our )?{COUNT})\b(?![.,]\d))"
    rf"|(?:(?<![^ ($])[-+])?(?P<number>{NUMBER}))"
)
NOT_PROSE = re.compile(
    r"```.*?```|`[^`]*`|\]\([^)]*\)|https?://\S+|:(?:label|class|name|width): \S+|\([\w-]+\)="
    r"|\[p\d\.\d+[^\]]*\]|\(\d+\)|\b(?:19|20)\d\d\b|\{index\}[^:]*"
    r"|\b(?:python|version|scikit-learn|table|page|section|chapter|week|cc by) \d[\d.]*"
)


@dataclass
class Page:
    """A page's prose and captions, its lessons' code, and what its check cells recorded."""

    prose: str
    code: str = ""
    records: tuple[tuple[str, str, str], ...] = ()  # kind, other page, text


def read(path: Path) -> Page:
    """Read a notebook or a Markdown file."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".md":
        return Page(OWN_TEXT.sub("", text))
    prose, code, printed = [], [], []
    for cell in json.loads(text)["cells"]:
        source, options = "".join(cell["source"]), cell["metadata"].get("mystnb", {})
        tags = cell["metadata"].get("tags", [])
        if cell["cell_type"] == "markdown":
            prose.append(OWN_TEXT.sub("", source))
        elif "check" in tags and "nbval-ignore-output" not in tags:
            printed += ["".join(output.get("text", "")) for output in cell["outputs"]]
        else:
            code.append(source)
        prose.append(options.get("figure", {}).get("caption", ""))
        prose.append(options.get("image", {}).get("alt", ""))
    return Page("\n\n".join(prose), "\n".join(code), tuple(RECORD.findall("".join(printed))))


def read_book() -> dict[str, Page]:
    """Return every page, and the README, by name."""
    paths = [ROOT / "README.md", *sorted((ROOT / "book").rglob("*"))]
    return {
        path.stem: read(path)
        for path in paths
        if path.suffix in {".ipynb", ".md"} and ".ipynb_checkpoints" not in path.parts
    }


def untied(name: str, book: dict[str, Page]) -> list[str]:
    """Return one line for each thing in this page that could be wrong with no test failing."""
    if name in EXEMPT:
        return []
    return [*_untied_equations(book[name]), *_untied_figures(name, book)]


def _plain(text: str) -> str:
    """Ignore line breaks, emphasis, capitals and the kind of minus sign."""
    return " ".join(text.replace("*", "").replace("−", "-").lower().split())


def _untied_equations(page: Page) -> Iterator[str]:
    tied = {text for kind, _, text in page.records if kind != "quoted"}
    for tex, label in DISPLAY.findall(re.sub(r"```text.*?```", "", page.prose, flags=re.S)):
        if not label:
            yield f"equation with no label: {' '.join(tex.split())[:50]}"
        elif label not in tied:
            yield f"equation: {label}"
    if re.search(r"[`:]{3}\{math\}", page.prose):
        yield "equation in a math directive: write it between $$"


def _untied_figures(name: str, book: dict[str, Page]) -> Iterator[str]:
    page = book[name]
    text = _plain(DISPLAY.sub(" ", page.prose))
    covered: set[int] = set()
    for source, other in book.items():
        for kind, target, phrase in other.records:
            if kind == "quoted" and (target or source) == name:
                pattern = rf"(?<!\w){re.escape(_plain(phrase))}(?!\w|[.,]\d)"
                spans = [range(*match.span()) for match in re.finditer(pattern, text)]
                covered.update(*spans)
                if not spans:
                    yield f"computed in {source}, but not in the page: {' '.join(phrase.split())}"
            elif target and target not in book and source == name:
                yield f"quoted on {target}, which is no page"

    settings = set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"(?<=\d)_(?=\d)", "", page.code)))
    benchmarks = _plain(book["benchmarks"].prose) if name in {"README", "limits"} else ""
    for figure in _figures(text, settings):
        if not (covered >= set(range(*figure.span())) or _stands_in(benchmarks, figure, text)):
            start, end = figure.span()
            yield f"figure: {text[max(0, start - 30) : start]}[{figure[0]}]{text[end : end + 20]}"


def _figures(text: str, settings: set[str]) -> Iterator[re.Match[str]]:
    """Yield what looks measured. A whole number, or one in a formula, may be the code's setting."""
    text = NOT_PROSE.sub(lambda match: " " * len(match[0]), text)
    for figure in FIGURE.finditer(text):
        number = (figure["number"] or "").replace(",", "")
        in_formula = text.count("$", 0, figure.start()) % 2 == 1
        if figure["measure"]:
            yield figure
        elif "." in number:
            if not (in_formula and number in settings):
                yield figure
        elif int(number) > 10 and not in_formula and number not in settings:
            yield figure


def _stands_in(source: str, figure: re.Match[str], text: str) -> bool:
    """Whether the source has this figure with two of the words around it."""
    before = text[: figure.start()].split()[-2:]
    after = re.findall(r"\S*\w", text[figure.end() :])[:2]
    words = [*before, figure[0], *after]
    windows = (words[start : start + 3] for start in range(len(words) - 2))
    patterns = (r"\W+".join(map(re.escape, window)) for window in windows)
    return any(re.search(rf"(?<![\w.]){pattern}(?!\w|\.\d)", source) for pattern in patterns)


def main() -> None:
    """Print what is untied in the pages named on the command line."""
    book = read_book()
    names = [Path(name).stem for name in sys.argv[1:]] or list(book)
    if unknown := set(names) - book.keys():
        sys.exit(f"No page {', '.join(unknown)}; the book has {', '.join(book)}")
    lines = [f"{name}: {line}" for name in names for line in untied(name, book)]
    print("\n".join([*lines, ADVICE]) if lines else "Everything is tied.")
    sys.exit(bool(lines))


if __name__ == "__main__":
    main()
