"""Feature maps: the coordinates in which a plane is linear."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from twinlib.arrays import Array, Matrix, checked, slices, squared_norms
from twinlib.caching import cached_property
from twinlib.engine.features.kernels import Columns, Kernel
from twinlib.engine.threads import for_each_in_threads, one_blas_pool, one_blas_thread
from twinlib.memory import require_memory

# Features formed at once when only their product with the planes is needed.
_CHUNK_VALUES = 2**18
# A basis row this near the span of the others, in squared relative distance, adds only rounding.
# The larger ones are for kernel values with fewer digits, such as single precision gives.
_SMALLEST_PIVOTS = (1e-12, 1e-9, 1e-6)
_TRIANGLE_COLUMNS = 256
# From this many kernel values on, threads repay their start.
_THREADED_FROM = 2**22
# On rows this narrow, BLAS's threads only pass data between the cores' caches, and cost a third.
_NARROW = 256
# BLAS starts no threads for so few values, so a limit would be wasted time.
_UNTHREADED = 10_000

T = TypeVar("T")


class FeatureMap(ABC):
    """A map from rows to features. A plane has ``size`` unknowns: one per feature, and a bias."""

    kernel: Kernel | None = None
    # Whether the basis is the training rows themselves.
    is_exact = False
    whitening: "Whitening | None" = None

    @property
    @abstractmethod
    def size(self) -> int: ...

    def __call__(self, X: Matrix) -> Matrix:
        """Return the features of checked rows: (n_rows, size − 1)."""
        return X

    def coefficients(self, w: Array, b: Array) -> tuple[Array, Array]:
        """Restate planes, (n_planes, size − 1) and (n_planes,), as a fitted model gives them."""
        return w, b

    def norms(self, coef: Array) -> Array:
        """Return each ‖w‖ from the restated coefficients."""
        return np.sqrt(squared_norms(coef))

    def products(self, X: Matrix, w: Array) -> Array:
        """Return ``w @ features(X).T``, (n_planes, n_rows), a chunk of X at a time."""
        step = max(256, _CHUNK_VALUES // max(w.shape[1], X.shape[1]))
        if step >= X.shape[0] or (self.kernel is None and sparse.issparse(X)):
            return w @ self(checked(X)).T
        products: list[Array] = []
        chunks = slices(X.shape[0], step)
        self.for_each(
            lambda chunk: w @ self(checked(X[chunk])).T, chunks, products.append, X.shape[0]
        )
        return np.hstack(products)

    def for_each(
        self,
        work: Callable[[Any], T],
        chunks: Iterable[Any],
        collect: Callable[[T], None],
        n_rows: int,
    ) -> None:
        """Pass each ``work(chunk)`` to ``collect``, in threads if the features are costly."""
        # A user's kernel function may not be safe to call from two threads.
        is_built_in = self.kernel is not None and isinstance(self.kernel.function, str)
        if is_built_in and n_rows * self.size >= _THREADED_FROM:
            for_each_in_threads(work, chunks, collect)
        else:
            for chunk in chunks:
                collect(work(chunk))

    def thread_limit(self, n_rows: int) -> AbstractContextManager[None]:
        """Return the limit on BLAS's threads that suits work on so many rows."""
        if n_rows * self.size <= _UNTHREADED:
            return nullcontext()
        return (
            one_blas_thread() if self.kernel is None and self.size <= _NARROW else one_blas_pool()
        )

    def require_memory(self, n_matrices: float, n_rows: float = 0) -> None:
        """Refuse to go on unless so many square matrices and rows of features fit."""
        require_memory(self.size * (n_matrices * self.size + n_rows), *self._advice(n_rows > 0))

    def _advice(self, holds_rows: bool) -> tuple[str, str]:
        return f"A linear fit to {self.size - 1:,} features", "Use fewer features or rows."


@dataclass(frozen=True)
class Identity(FeatureMap):
    """The linear kernel: the features are the columns."""

    n_columns: int

    @property
    def size(self) -> int:
        return self.n_columns + 1


class Whitening(NamedTuple):
    """The rows P of a basis that span it, and the upper triangle T with TᵀK(P, P)T = I."""

    pivots: Array  # (rank,)
    triangle: Array  # (rank, rank)


@dataclass(frozen=True, eq=False)
class KernelColumns(FeatureMap):
    """Kernel values against a basis: K(x, C).

    With a ``whitening`` they are K(x, P)T. That is Nyström's map, under which a plain ridge is
    the kernel's own norm.
    """

    kernel: Kernel = field()  # field() sets aside the base class's default
    basis: Matrix  # (n_basis, n_columns)
    is_exact: bool = False
    whitening: Whitening | None = None

    @property
    def size(self) -> int:
        return 1 + (self.basis.shape[0] if self.whitening is None else len(self.whitening.pivots))

    def __call__(self, X: Matrix) -> Array:
        K = self._columns(X)
        if self.whitening is not None:
            # In place from the right, skipping the triangle's zeros. NumPy has no such product,
            # and SciPy's would keep other threads waiting.
            for block in reversed(list(slices(K.shape[1], _TRIANGLE_COLUMNS))):
                K[:, block] = K[:, : block.stop] @ self.whitening.triangle[: block.stop, block]
        return K

    def coefficients(self, w: Array, b: Array) -> tuple[Array, Array]:
        if self.whitening is None:
            return w, b
        coef = np.zeros((len(w), self.basis.shape[0]))
        coef[:, self.whitening.pivots] = w @ self.whitening.triangle.T
        return coef, b

    def norms(self, coef: Array) -> Array:
        """Return the root of each wᵀK(C, C)w."""
        squares = np.einsum("ij,ij->i", coef, self.unwhitened().products(self.basis, coef))
        return np.sqrt(squares.clip(min=0))

    def unwhitened(self) -> "KernelColumns":
        """Return the map that a fitted model's ``dual_coef_`` refers to."""
        return self if self.whitening is None else replace(self, whitening=None)

    def whitened(self) -> "KernelColumns":
        """Return the map with a whitening, from a pivoted Cholesky factor of K(C, C)."""
        self.require_memory(4)
        gram = self._columns(self.basis)
        diagonal = gram.diagonal()
        scale = diagonal.max()
        for smallest in _SMALLEST_PIVOTS:
            factor, pivots, rank, _ = lapack.dpstrf(gram, smallest * scale, lower=True)
            factor, pivots = np.tril(factor[:, :rank]), pivots - 1
            # A pivot that is only noise, or an indefinite K, makes the factor overshoot.
            overshoot = (squared_norms(factor) - diagonal[pivots]).max()
            if rank and overshoot <= max(1e-6, 100 * smallest) * scale:
                triangle = lapack.dtrtri(factor[:rank], lower=True)[0].T
                return replace(self, whitening=Whitening(pivots[:rank], triangle))
        raise ValueError(
            "This kernel is zero or not positive semi-definite on the rows, so it has no norm of "
            "its own to use as a ridge."
        )

    @cached_property
    def _columns(self) -> Columns:
        basis = self.basis if self.whitening is None else self.basis[self.whitening.pivots]
        return self.kernel.against(basis)

    def __getstate__(self) -> dict[str, Any]:  # a closure cannot be sent to a worker
        return {name: value for name, value in vars(self).items() if name != "_columns"}

    def _advice(self, holds_rows: bool) -> tuple[str, str]:
        way_out = "Lower n_landmarks."
        if self.is_exact:
            way_out = "Set n_landmarks (to 1000, say) for a reduced kernel."
        elif holds_rows:
            way_out += " Or use LSTWSVM, which streams the rows."
        return f"A kernel with a basis of {self.basis.shape[0]:,} rows", way_out
