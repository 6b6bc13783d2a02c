"""The description of one plane's objective: the library's extension point."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from twinlib.arrays import Array, Matrix
from twinlib.objective.class_rows import ClassRows
from twinlib.objective.losses import Loss, Squared


class Term(NamedTuple):
    """What a plane asks of some rows: ``weight * sum(s * loss(f(x) - target))``.

    Sample weights and class weights multiply each row's loss too.

    Attributes
    ----------
    weight : float
        The weight of each row's loss, at least 0.
    target : float, tuple of float, or callable
        The value that f(x) should take there: one number, one per class in the order of
        ``classes_``, or a hashable function from a class's :class:`ClassRows` to one per row. For
        a regressor it is measured from each row's y.
    loss : loss
        The cost of missing the target: one of :ref:`the library's <api-losses>`, or a
        :class:`SmoothLoss` of your own. It is ``Squared()`` by default.
    row_weights : callable or None
        Maps the :class:`ClassRows` of a class to its rows' s, which must be finite and at
        least 0. It must be hashable, and is called once per class and fit.
    """

    weight: float
    target: float | tuple[float, ...] | Callable[[ClassRows], Array]
    loss: Loss = Squared()
    row_weights: Callable[[ClassRows], Array] | None = None


class Plane(NamedTuple):
    r"""The objective of plane 1, which hugs its *own* class and pushes the *other* away.

    With :math:`f(x) = w^\top x + b` and :math:`u = [w; b]`, the plane minimises

    .. math::

        \begin{aligned}
        & \text{its terms} + \tfrac{\text{ridge}}{2} \|u\|^2
        + \tfrac{\text{margin variance}}{2} u^\top V u - \text{margin mean} \; m^\top u \\
        & + \tfrac{\text{penalty weight}}{2} u^\top J u
        + \tfrac{\text{graph weight}}{2} u^\top M^\top L M u.
        \end{aligned}

    Plane 2 is the mirror image: the same objective with the classes exchanged, and f negated.
    A description holds no data, so every solver can read it, and equal descriptions are
    solved once in a search. One that cannot be honoured is refused, with the cause.

    For a :class:`TwinRegressor` this is the lower plane, and ``own`` and ``other`` both run
    over all the rows. The upper plane is the lower plane of −y, negated.

    Attributes
    ----------
    other : Term
        The rows that are pushed away, usually to a target of -1.
    ridge : float
        The weight of the ridge.
    loss : {"squared", "hinge", "quotient"}
        ``"hinge"`` is short for ``Hinge()`` as the loss of ``other``. ``"quotient"`` divides
        the quadratic terms by the pushed rows' sum of squares, and scales the minimiser to unit
        length. ``"squared"`` leaves each term its own loss.
    own : Term
        The rows that are hugged: weight 1 and target 0 by default.
    rest : Term
        The rows outside a pair of classes, for subclasses of :class:`ILSTKSVC` or
        :class:`TwinKSVC`.
    margin_variance, margin_mean : float
        The weights of the margin terms, taken over the own (+1) and other (-1) rows.
    penalty : callable or None
        Maps the :class:`ClassRows` of a hugged class to a positive semi-definite matrix over
        u. J is the sum over the hugged classes. It must be hashable. If it reads the features
        only from ``design``, and is a sum of outer products of their combinations, as a scatter
        is, give it an attribute ``rotates = True``. Wide data is then solved in the rows' span,
        and ``norm="kernel"`` is allowed.
    penalty_weight : float or None
        The weight of that extra quadratic. A penalty needs one.
    tol : float or None
        Where an iterative solver stops. With a piecewise loss it is the relative duality gap, and
        with a smooth or capped one the relative decrease that another step promises. None then
        means 1e-8. Squared terms alone may be solved by conjugate gradients, and None then means
        1e-6. On large sparse rows it is their relative residual. With a large exact Gaussian or
        Laplacian kernel, plane values are within ten times ``tol`` of the exact ones.
    max_iter : int
        The most steps that the solver takes.
    unlabelled : Term
        The rows whose label is the model's ``unlabelled_label``.
    graph : callable or None
        Maps the :class:`ClassRows` of all rows, labelled or not, to a symmetric matrix W of
        edge weights, best sparse. L is its Laplacian. It must be hashable, as
        :class:`NeighbourGraph` is.
    graph_weight : float or None
        The weight of the graph's term. A graph needs one.
    norm : {"coefficients", "kernel"}
        What the ridge measures. ``"kernel"`` is the kernel's own norm,
        :math:`w^\top K(C, C) w + b^2`. With the linear kernel the two are the same.
    ridge_bias : bool
        Whether the ridge includes the bias b. False leaves it free, as ``SVC`` does.
    reduction : {"sum", "mean"}
        ``"mean"`` divides each term by the total weight of its rows, as in
        :math:`\frac{c}{l_2} \sum_B`.

    Examples
    --------
    A plane that hugs by squares, and pushes by a pinball loss:

    >>> from twinlib import Pinball, Plane, Term
    >>> Plane(other=Term(2.0, -1.0, Pinball(0.1)), ridge=0.1).own
    Term(weight=1.0, target=0.0, loss=Squared(), row_weights=None)
    """

    other: Term
    ridge: float
    loss: Literal["squared", "hinge", "quotient"] = "squared"
    own: Term = Term(1.0, 0.0)
    rest: Term = Term(0.0, 0.0)
    margin_variance: float = 0.0
    margin_mean: float = 0.0
    penalty: Callable[[ClassRows], Array] | None = None
    penalty_weight: float | None = None
    tol: float | None = None
    max_iter: int = 1000
    unlabelled: Term = Term(0.0, 0.0)
    graph: Callable[[ClassRows], Matrix] | None = None
    graph_weight: float | None = None
    norm: Literal["coefficients", "kernel"] = "coefficients"
    ridge_bias: bool = True
    reduction: Literal["sum", "mean"] = "sum"


# The fields that hold a Term, in the order of ``multipliers_``.
TERMS = ("other", "own", "rest", "unlabelled")
