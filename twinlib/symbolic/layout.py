"""Break lines of LaTeX so that they fit a page. All widths are estimates, in ems."""

import re
from collections.abc import Iterator

PAGE = 32.0  # a little less than the text of LaTeX's article class
RELATION = 1.4  # an equals sign, with its spaces
INDENT = 1.0

_GROUP = r"\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}"  # braces, nested up to three deep
_TOKEN = re.compile(
    r"\\begin\{bmatrix\}(?P<blocks>.*?)\\end\{bmatrix\}"
    rf"|(?P<fraction>\\frac{_GROUP}{_GROUP})"
    rf"|(?P<words>\\(?:text|operatorname|mathrm){_GROUP})"
    rf"|(?P<script>[_^](?:{_GROUP}|\\[a-zA-Z]+|.))"
    r"|\\[a-zA-Z]+|\\.|\S"
)
_WIDTHS = {"+": 1.25, "-": 1.25, "=": RELATION, r"\quad": 1.0, r"\qquad": 2.0}
_WIDTHS |= dict.fromkeys([r"\left", r"\right", r"\bigl", r"\bigr", "{", "}", "&"], 0.05)
_WIDTHS |= dict.fromkeys([r"\bar", r"\hat", r"\tilde"], 0.0)
_WIDTHS |= dict.fromkeys([r"\le", r"\ge"], RELATION)
_WIDTHS |= dict.fromkeys("()[],.", 0.45)
_LETTER, _CAPITAL, _TEXT_LETTER, _SCRIPT_SCALE = 0.55, 0.82, 0.47, 0.85
_OPENING, _CLOSING = {"(", "[", r"\lVert"}, {")", "]", r"\rVert"}
# Each is set as mathematics, between two \text, since MathJax reads no commands inside one.
_SIGNS = {sign: "\\" + sign for sign in "%&#_${}"} | {sign: f"{{{sign}}}" for sign in "<>|"}
_SIGNS |= {"\\": r"\backslash", "^": r"\hat{\;}", "~": r"{\sim}"}
_ESCAPES = str.maketrans({sign: rf"}}{tex}\text{{" for sign, tex in _SIGNS.items()})


def width(tex: str) -> float:
    """Estimate how wide a formula is."""
    return sum(map(_token_width, _TOKEN.finditer(tex)))


def wrap(tex: str, room: float) -> list[str]:
    """Break a formula before signs, and inside brackets only where nothing else fits."""
    breaks = list(_breaks(tex))
    lines: list[str] = []
    start = 0
    while width(tex[start:]) > room - (INDENT if lines else 0):
        ahead = [(depth, at) for depth, at in breaks if at > start]
        if not ahead:
            break
        space = room - (INDENT if lines else 0)
        fitting = [(depth, at) for depth, at in ahead if width(tex[start:at]) <= space]
        _, end = min(fitting, key=lambda cut: (cut[0], -cut[1])) if fitting else ahead[0]
        lines.append(tex[start:end].strip())
        start = end
    lines.append(tex[start:].strip())
    if any(line.count(r"\left") != line.count(r"\right") for line in lines):
        # A \left and its \right must share a line; brackets of a fixed size need not.
        lines = [re.sub(r"\\(l)eft\b|\\(r)ight\b", r"\\big\1\2", line) for line in lines]
    return lines


def broken(tex: str, room: float) -> str:
    """Return a formula for the right column of ``aligned``, with its later lines indented."""
    return r" \\ &\quad {} ".join(wrap(tex, room))


def wrap_words(sentence: str, room: float) -> list[str]:
    """Set a sentence, with any mathematics between dollar signs, as lines of LaTeX."""
    lines: list[str] = []
    for word in re.findall(r"(?:\$[^$]*\$|\S)+", sentence):
        if lines and width(_as_tex(f"{lines[-1]} {word}")) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return [part for line in lines for part in wrap(_as_tex(line), room)]


def _as_tex(sentence: str) -> str:
    parts = re.split(r"\$([^$]*)\$", sentence)  # words, mathematics, words, ...
    for k in range(0, len(parts), 2):
        escaped = parts[k].translate(_ESCAPES)
        parts[k] = rf"\text{{{escaped}}}".replace(r"\text{}", "")
    return " ".join(filter(None, parts))


def _token_width(token: re.Match[str]) -> float:
    text = token[0]
    if token["blocks"]:
        rows = [row.split("&") for row in token["blocks"].split(r"\\")]
        return sum(max(map(width, column)) + 1 for column in zip(*rows, strict=False)) + 0.4
    if token["fraction"]:
        return max(map(width, re.findall(_GROUP, text))) + 0.45
    if token["words"]:
        return _TEXT_LETTER * len(text[text.index("{") + 1 : -1])
    if token["script"]:
        return _SCRIPT_SCALE * width(text[1:].replace("-", "x").replace("+", "x"))
    is_capital = text.isupper() or text in (r"\top", r"\nabla", r"\checkmark", "m", "w")
    return _WIDTHS.get(text, _CAPITAL if is_capital else _LETTER)


def _breaks(tex: str) -> Iterator[tuple[float, int]]:
    """Yield how deep in brackets each possible break lies, and its position."""
    depth, braces, previous = 0, 0, "="
    for token in _TOKEN.finditer(tex):
        text = token[0]
        depth += (text in _OPENING) - (text in _CLOSING)
        braces += (text in ("{", r"\begin")) - (text in ("}", r"\end"))
        if text in ("=", "+", "-") and not braces and previous not in {"=", *_OPENING}:
            # An equals sign is the best place, unless it would leave a short name on its own.
            is_best = text == "=" and width(tex[: token.start()]) > PAGE / 3
            if is_best or text != "=":
                yield depth - is_best / 2, token.start()
        previous = text
