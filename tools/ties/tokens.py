"""Strip a formula's TeX of its layout, and split it into statements of tokens."""

import re
from collections.abc import Iterator

Tokens = tuple[str, ...]

RELATIONS = {"=", "<", ">", "ge", "le", "to", "parallel"}
OPERATORS = RELATIONS | {"+", "-", "pm", "times", "/"}
SUBJECT_TO = "text:subject to"
_OPENING, _CLOSING = {"(", "[", "{", "begin"}, {")", "]", "}", "end"}
_ENDS = {",", ".", ";", "Rightarrow", "Longrightarrow", "implies", "iff", SUBJECT_TO}
_GAPS = {"\\\\", "&", "quad"}
_SYNONYMS = {
    **{"geq": "ge", "leq": "le", "cdot": "times", "qquad": "quad", "propto": "parallel"},
    **{"tfrac": "frac", "dfrac": "frac", "text:s.t.": SUBJECT_TO},
    **{"\\|": "Vert", "lVert": "Vert", "rVert": "Vert", "lvert": "|", "rvert": "|"},
}
_BRACED = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"
_LAYOUT = [
    (r"\\text\{ *for (each|all|every) *\} *[a-z]\b", ""),
    (r"\\(tag\*?|phantom|hphantom|color|hspace)" + _BRACED, ""),
    (r"\\underbrace" + _BRACED + "_" + _BRACED, r" \1 "),
    (r"\\boxed" + _BRACED, r" \1 "),
    (r"\\(?:mathbin|operatorname\*?)\{ *arg(?:\\,| )*(min|max) *\}|\\arg\\(min|max)", r"\\\1\2"),
    (r"\\operatorname\*?\{(\w+)\}", r"\\\1 "),
    (r"\\mathbin" + _BRACED, r" \1 "),
    (r"\\(begin|end)\{(aligned|gathered|split)\}|(?<=\\\\)\[\d+pt\]|\{\}", ""),
    (r"\\(left|right|[bB]igg?[lr]?|displaystyle|textstyle|limits)(?![a-zA-Z])", ""),
    (r"\\[td]?frac *(\d) *(\w)", r"\\frac{\1}{\2}"),
    (r"([_^])(\d)", r"\1{\2}"),
]
_TOKEN = re.compile(
    r"\\(?:text|mathrm)\{(?P<text>[^{}]*)\}|\\(?P<edge>begin|end)\{[bp]matrix\}"
    r"|\\(?P<command>[a-zA-Z]+)|\\[,;:! ]|(?P<other>\\.|\d+(?:\.\d+)?|\S)"
)


def tokenise(tex: str) -> Tokens:
    """Return the tokens that carry meaning. A command loses its backslash."""
    tex = re.sub(r"\[((?:[^\[\]]*?(?:\\;\\;|(?<!\\);))+[^\[\]]*)\]", _as_blocks, tex)
    for pattern, replacement in _LAYOUT:
        tex = re.sub(pattern, replacement, tex)
    tokens: list[str] = []
    for match in _TOKEN.finditer(tex):
        if kind := match.lastgroup:
            token = f"text:{match[kind].strip()}" if kind == "text" else match[kind]
            tokens.append(_SYNONYMS.get(token, token))
            if tokens[-3:-2] == ["{"] and token == "}":  # x_{1} is x_1
                tokens[-3:] = [tokens[-2]]
    return tuple(tokens)


def statements(tokens: Tokens) -> Iterator[Tokens]:
    """Split at punctuation, and at a gap between two complete relations."""
    current: Tokens = ()
    for line, boundary in _split(_without_alignment(tokens), _ENDS | _GAPS):
        if current and line and _starts_anew(current, line):
            yield current
            current = ()
        current += line
        if boundary not in _GAPS and current:
            yield current
            current = ()
        if boundary == SUBJECT_TO:
            yield (SUBJECT_TO,)


def sides(statement: Tokens) -> list[tuple[Tokens, str]]:
    """Return each side of a chain of relations, with the relation that follows it."""
    return list(_split(statement, RELATIONS))


def signs(tokens: Tokens) -> list[int]:
    """Return the places of plus and minus signs, but not those of S^{-1} or of E_-."""
    return [
        at
        for at, token in enumerate(tokens)
        if token in {"+", "-"}
        and tokens[at - 1 : at] not in {("_",), ("^",)}
        and tokens[at - 2 : at] != ("^", "{")
    ]


def _as_blocks(match: re.Match[str]) -> str:
    """Write [A e] and [w; b] as block matrices."""
    body = re.sub(r"(?<!\\);", r"\\\\", match[1].replace(r"\;\;", "&"))
    return rf"\begin{{bmatrix}} {body} \end{{bmatrix}}"


def _without_alignment(tokens: Tokens) -> Tokens:
    """Drop each & that only lines up a relation."""
    following = (*tokens[1:], "")
    pairs = zip(tokens, following, strict=True)
    return tuple(token for token, after in pairs if token != "&" or after not in RELATIONS)


def _starts_anew(before: Tokens, after: Tokens) -> bool:
    is_continued = before[-1] in OPERATORS or after[0] in OPERATORS
    return not is_continued and len(sides(before)) > 1 and len(sides(after)) > 1


def _split(tokens: Tokens, boundaries: set[str]) -> Iterator[tuple[Tokens, str]]:
    """Split outside all brackets. Gaps are dropped, unless they part the blocks of a matrix."""
    piece: list[str] = []
    open_brackets: list[str] = []
    for token in tokens:
        if not open_brackets and token in boundaries:
            yield tuple(piece), token
            piece = []
            continue
        if token in _OPENING:
            open_brackets.append(token)
        elif token in _CLOSING:
            open_brackets = open_brackets[:-1]
        if token not in _GAPS or (open_brackets[-1:] == ["begin"] and token != "quad"):
            piece.append(token)
    yield tuple(piece), ""
