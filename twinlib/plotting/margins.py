"""The distribution of the margins."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from numpy.typing import ArrayLike

from twinlib.plotting.fitted import last_step, margins
from twinlib.plotting.style import INK, add_legend, class_color, literal


def plot_margins(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    plane: int | None = None,
    bins: int | Sequence[float] = 30,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw each class's histogram of the margins y·f(x), with their mean and spread.

    Here y is +1 for ``classes_[1]`` and −1 for ``classes_[0]``. A dashed line marks the mean of
    all margins, and a grey band reaches one standard deviation to each side of it.

    Parameters
    ----------
    model : fitted two-class classifier
        A twin model, alone or inside a pipeline or a search, or any model with a
        ``decision_function``. Without one, as in ``GaussianNB``, the log odds stand in.
    X : array-like of shape (n_rows, n_features)
        The rows, with any number of features.
    y : array-like of shape (n_rows,)
        Their labels. Rows with the model's ``unlabelled_label`` have no margin, and are left out.
    plane : {1, 2, None}, default=None
        What f is. Plane 1 hugs ``classes_[1]`` and plane 2 hugs ``classes_[0]``; these are the
        margins that TLDM and LSLMTSVM shape. None takes ``decision_function``, under which a
        negative margin is a mistake.
    bins : int or sequence of float, default=30
        The number of bins, or their edges. Pass the same edges to compare two models.
    ax : Axes, optional
        Where to draw. The default is the current axes.
    legend : bool, default=True
        Whether to add a legend.

    Examples
    --------
    >>> from twinlib import LSLMTSVM, datasets
    >>> from twinlib.plotting import plot_margins
    >>> X, y = datasets.load("wdbc")
    >>> ax = plot_margins(LSLMTSVM().fit(X, y), X, y, plane=1)
    """
    values, codes = margins(model, X, y, plane)
    edges = np.histogram_bin_edges(values, bins)
    ax = ax or plt.gca()
    for index, label in enumerate(model.classes_):
        color = class_color(index)
        ax.stairs(
            np.histogram(values[codes == index], edges)[0],
            edges,
            fill=True,
            facecolor=to_rgba(color, 0.4),
            edgecolor=color,
            linewidth=1.2,
            hatch="///" * index,
            label=f"class {literal(label)}",
        )
    mean, spread = values.mean(), values.std()
    ax.axvline(mean, color=INK, linestyle="--", linewidth=1.2, label=f"mean {mean:z.2f}")
    ax.axvspan(mean - spread, mean + spread, color="#EEEEEE", zorder=0, label=f"± sd {spread:.2f}")
    ax.set(xlabel=_axis_label(model, plane), ylabel="count")
    if legend:
        add_legend(ax)
    return ax


def _axis_label(model: Any, plane: int | None) -> str:
    """Name the margins. The book's f is one plane, which a twin model's decision is not."""
    if plane is not None:
        return rf"margin $y\,f_{plane}(x)$"
    if not hasattr(model, "decision_function"):
        return "$y$ × log odds"
    if hasattr(last_step(model), "plane_values"):
        return "$y$ × decision function"
    return r"margin $y\,f(x)$"
