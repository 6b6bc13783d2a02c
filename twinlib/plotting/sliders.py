"""Figures with sliders. Every position is fitted in advance, so they need no running kernel."""

import html
from base64 import b64encode
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import plotly.graph_objects as go
from contourpy import FillType, contour_generator
from matplotlib.colors import to_rgb
from matplotlib.path import Path
from numpy.typing import ArrayLike
from sklearn.base import clone

from twinlib.arrays import Array
from twinlib.plotting.fitted import NO_CLASS, class_codes, margins
from twinlib.plotting.geometry import Scene, plane_curves
from twinlib.plotting.style import COLORS, GREY, INK, REGION_OPACITY, short

_RESOLUTION = 120
_BINS = 60
# Heights in pixels. The panels are stacked so that they stay readable on a phone.
_PANELS, _HEADER, _AXIS, _SLIDER = 450, 34, 48, 72

Trace = dict[str, Any]


@dataclass(frozen=True)
class _Fit:
    """What is kept of the model at one position of the sliders."""

    shapes: list[Trace]
    margins: Array
    codes: Array
    accuracy: float


def explore(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    sliders: Mapping[str, Iterable[Any]],
    *,
    plane: int | None = None,
    labels: Mapping[str, str] | None = None,
    start: Mapping[str, Any] | None = None,
) -> go.Figure:
    """Make a figure whose sliders move the planes, the regions and the margin histogram.

    The model is fitted once for every combination of the sliders' values. Leave the figure as
    the last line of a notebook cell, or save it with its ``write_html`` method.

    Parameters
    ----------
    model : two-class estimator, or function
        The model to fit. Each slider sets the parameter of its name. For a slider that is not
        one parameter, pass a function that takes the sliders' names as keywords and returns an
        unfitted model.
    X : array-like of shape (n_rows, 2)
        The training rows.
    y : array-like of shape (n_rows,)
        Their labels.
    sliders : dict
        One or two names, each with its values in order. Two sliders move independently.
    plane : {1, 2, None}, default=None
        Whose margins the histogram shows, as in :func:`plot_margins`.
    labels : dict, optional
        Plain text to show in place of a slider's name, such as ``{"lambda1": "λ₁"}``.
    start : dict, optional
        The value at which a slider starts. The default is its first.

    Returns
    -------
    plotly.graph_objects.Figure
        The figure. All positions share the same axes and bins, except that the histogram's
        vertical scale follows its tallest bar.

    Examples
    --------
    >>> from twinlib import ESLSTWSVM, LSLMTSVM
    >>> from twinlib.datasets import make_cross_planes
    >>> from twinlib.plotting import explore
    >>> X, y = make_cross_planes(60, random_state=0)
    >>> sliders = {"lambda1": [0, 10, 100], "lambda2": [0, 10, 100]}
    >>> figure = explore(LSLMTSVM(c1=0.5), X, y, sliders, plane=1, labels={"lambda1": "λ₁"})
    >>> len(figure.layout.sliders)
    2

    One slider for each half of a pair:

    >>> def build(minus, plus):
    ...     return ESLSTWSVM(energy=(minus, plus))
    >>> figure = explore(build, X, y, {"minus": [0.5, 1], "plus": [0.5, 1]}, start={"plus": 1})
    """
    values = {name: list(options) for name, options in sliders.items()}
    if len(values) not in (1, 2) or not all(values.values()):
        raise ValueError("sliders must hold one or two names, each with at least one value.")
    active = dict.fromkeys(values, 0)
    for name, value in (start or {}).items():
        if value not in values.get(name, []):
            raise ValueError(f"start sets {name} to {value!r}, which no slider offers.")
        active[name] = values[name].index(value)

    build = model if callable(model) else lambda **params: clone(model).set_params(**params)
    positions = (dict(zip(values, each, strict=True)) for each in product(*values.values()))
    models = [build(**params).fit(X, y) for params in positions]
    scene = Scene(X, y, models, _RESOLUTION)
    classes = models[0].classes_
    if len(classes) != 2:
        raise ValueError(f"This figure needs two classes, but y has {len(classes)}.")
    fits = [_Fit(_shapes(m, scene), *margins(m, X, y, plane), m.score(X, y)) for m in models]
    edges = np.histogram_bin_edges([fit.margins for fit in fits], _BINS)
    counts = np.array(
        [[np.histogram(fit.margins[fit.codes == k], edges)[0] for k in (0, 1)] for fit in fits]
    )
    frames = [
        [*fit.shapes, *_histogram(fit, bars, edges)] for fit, bars in zip(fits, counts, strict=True)
    ]

    traces, controls = _sliders(frames, values, active, labels or {})
    layout = _layout(scene, edges, plane, len(controls))
    points = _points(scene, classes, class_codes(models[0], y))
    return go.Figure([*traces, *points], {**layout, "sliders": controls})


def _sliders(
    frames: list[list[Trace]],
    values: Mapping[str, list[Any]],
    active: Mapping[str, int],
    labels: Mapping[str, str],
) -> tuple[list[Trace], list[dict[str, Any]]]:
    """Give the traces on show at the start, and the sliders that change them.

    A Plotly slider cannot read another's position. So there is one layer of traces for each value
    of the second slider: the first slider swaps the data of all layers, and the second chooses
    which layer is visible.
    """
    first, *second = values
    n_layers = len(frames) // len(values[first])
    stacks = [
        [trace for frame in frames[index : index + n_layers] for trace in frame]
        for index in range(0, len(frames), n_layers)
    ]
    layers = np.repeat(range(n_layers), len(frames[0]))
    updates = {
        first: [
            {key: [t.get(key) for t in stack] for key in ("x", "y", "text")} for stack in stacks
        ]
    }
    shown = 0
    for name in second:
        updates[name] = [{"visible": (layers == layer).tolist()} for layer in range(n_layers)]
        shown = active[name]

    traces = [
        {**trace, "visible": bool(layer == shown), "showlegend": False}
        for trace, layer in zip(stacks[active[first]], layers, strict=True)
    ]
    targets = list(range(len(traces)))
    controls = [
        {
            "active": active[name],
            "currentvalue": {"prefix": f"{_text(labels.get(name, name))} = ", "offset": 6},
            "steps": [
                {"label": _text(short(value)), "method": "restyle", "args": [update, targets]}
                for value, update in zip(values[name], updates[name], strict=True)
            ],
            "pad": {"t": _AXIS + position * _SLIDER},
            "bgcolor": "#555555",
            "activebgcolor": INK,
            "ticklen": 3,
            "minorticklen": 3,
            "transition": {"duration": 0},
        }
        for position, name in enumerate(values)
    ]
    return traces, controls


def _shapes(model: Any, scene: Scene) -> list[Trace]:
    """Outline the two classes' regions, then the planes."""
    decision = scene.image(model.decision_function(scene.grid()))
    tracer = contour_generator(scene.xs, scene.ys, decision, fill_type=FillType.OuterOffset)
    traces = []
    for color, levels in zip(COLORS, [(-np.inf, 0), (0, np.inf)], strict=False):
        polygons: Any = tracer.filled(*levels)
        rings = [
            ring
            for points, offsets in zip(*polygons, strict=True)
            for ring in np.split(points, offsets[1:-1])
        ]
        # One path that returns to its start after each ring, so that holes are left unfilled.
        path = [point for ring in rings for point in (*_thin(ring, scene), rings[0][0])]
        fill = {"mode": "none", "fill": "toself", "fillcolor": _rgba(color, REGION_OPACITY)}
        traces.append({**_path(path), **fill})
    for curve in plane_curves(model, scene):
        path = [point for piece in curve.pieces for point in (*_thin(piece, scene), [np.nan] * 2)]
        line = {"color": curve.color, "width": 2.5}
        traces.append({**_path(path), "mode": "lines", "line": line})
    return traces


def _thin(points: Array, scene: Scene) -> Array:
    """Drop the vertices of a curve that would move it by under a pixel or so."""
    pixel = np.array([np.ptp(scene.xs), np.ptp(scene.ys)]) / 600
    path = Path(points / pixel)
    path.simplify_threshold = 0.5
    return np.asarray(path.cleaned(simplify=True).vertices)[:-1] * pixel


def _path(points: ArrayLike) -> Trace:
    """Make a trace through the points. A NaN breaks the line."""
    x, y = np.reshape(points, (-1, 2)).T
    return {"type": "scatter", "x": _pack(x), "y": _pack(y)}


def _pack(values: ArrayLike) -> dict[str, str]:
    """Write numbers in Plotly's binary form. A notebook would give each a line of its own."""
    return {"dtype": "f4", "bdata": b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def _histogram(fit: _Fit, counts: Array, edges: Array) -> list[Trace]:
    """Give each class's bars, and a line of figures that stands above them."""
    width = edges[1] - edges[0]
    bars = [
        {
            "type": "bar",
            "x0": edges[0] + width / 2,
            "dx": width,
            "y": _pack(counts[index]),
            "marker": {"color": _rgba(COLORS[index], 0.6)},
            "xaxis": "x2",
            "yaxis": "y2",
        }
        for index in range(2)
    ]
    summary = (
        f"mean {fit.margins.mean():z.2f}, sd {fit.margins.std():.2f}, {fit.accuracy:.0%} right"
    )
    text = {"type": "scatter", "mode": "text", "x": [0.5], "y": [0.5], "text": [summary]}
    return [*bars, {**text, "xaxis": "x3", "yaxis": "y3", "cliponaxis": False}]


def _points(scene: Scene, classes: Any, codes: Array) -> list[Trace]:
    kinds = {
        NO_CLASS: ("no label", GREY, "circle", 4),
        0: (f"class {_text(classes[0])}", COLORS[0], "circle", 6),
        1: (f"class {_text(classes[1])}", COLORS[1], "triangle-up", 6),
    }
    return [
        {
            **_path(scene.points[codes == code]),
            "name": name,
            "mode": "markers",
            "marker": {"color": _rgba(color, 0.75), "symbol": symbol, "size": size},
        }
        for code, (name, color, symbol, size) in kinds.items()
        if code in codes
    ]


def _layout(scene: Scene, edges: Array, plane: int | None, n_sliders: int) -> dict[str, Any]:
    def axis(title: str, **more: Any) -> dict[str, Any]:
        line = {"showline": True, "linecolor": "#666666", "ticks": "outside", "ticklen": 3}
        plain = {"showgrid": False, "zeroline": False, "fixedrange": True}
        heading = {"text": title, "standoff": 4, "font": {"size": 13}}
        return {"title": heading, **line, **plain, **more}

    xlabel, ylabel = ("x₁", "x₂") if scene.columns is None else map(_text, scene.columns)
    margin = "y × decision function" if plane is None else f"margin y f<sub>{plane}</sub>(x)"
    zero = {"zeroline": True, "zerolinecolor": GREY}
    hidden = {"visible": False, "range": [0, 1], "fixedrange": True}
    footer = _AXIS + n_sliders * _SLIDER + 4
    return {
        "template": "none",
        "height": _HEADER + _PANELS + footer,
        "margin": {"l": 48, "r": 22, "t": _HEADER, "b": footer, "autoexpand": False},
        "font": {"color": INK, "size": 12, "family": "sans-serif"},
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "hovermode": False,
        "dragmode": False,
        "barmode": "overlay",
        "bargap": 0,
        "legend": {
            "orientation": "h",
            "y": 1,
            "yanchor": "bottom",
            "itemclick": False,
            "itemdoubleclick": False,
        },
        "xaxis": axis(xlabel, range=[*scene.limits[0]], anchor="y"),
        "yaxis": axis(ylabel, range=[*scene.limits[1]], domain=[0.36, 1]),
        "xaxis2": axis(margin, range=[*edges[[0, -1]]], anchor="y2", **zero),
        # On a shared scale, one position with a spike would flatten the bars of all the others.
        "yaxis2": axis("count", autorange=True, domain=[0, 0.2], anchor="x2"),
        "xaxis3": {**hidden, "anchor": "y3"},
        "yaxis3": {**hidden, "domain": [0.2, 0.25], "anchor": "x3"},
    }


def _rgba(color: str, opacity: float) -> str:
    red, green, blue = (round(255 * part) for part in to_rgb(color))
    return f"rgba({red},{green},{blue},{opacity})"


def _text(value: object) -> str:
    """Turn a user's label into text that Plotly reads as neither HTML nor mathematics."""
    return html.escape(str(value), quote=False).replace("$", "&#36;")
