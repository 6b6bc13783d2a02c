"""Operations that read the same on dense rows, sparse rows and data frames."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any  # a NumPy array or a SciPy CSR array

# Rows handled at once: enough for BLAS to run at speed, few enough to stay in cache.
CHUNK_ROWS = 2048


def slices(length: int, step: int) -> Iterator[slice]:
    """Cut ``range(length)`` into consecutive slices of at most ``step``."""
    return (slice(start, start + step) for start in range(0, length, step))


def checked(X: Matrix) -> Matrix:
    """Return a block of rows as C-ordered float64, refusing values that cannot be squared."""
    X = X.astype(float, copy=False) if sparse.issparse(X) else np.ascontiguousarray(X, dtype=float)
    values = X.data if sparse.issparse(X) else X
    if not math.isfinite(squares := np.vdot(values, values)):
        refuse_non_finite(X)
        require_finite(squares)
    return X


def require_finite(result: Array | np.floating) -> None:
    """Blame a result that is not finite on overflow, since the rows have been checked."""
    if not np.isfinite(result).all():
        raise ValueError(
            "Input X has values so large that their squares, or kernel values, overflow float64. "
            "Rescale X (and any weights)."
        )


def refuse_non_finite(X: Matrix, names: Sequence[Any] | None = None, or_else: str = "") -> None:
    """Name the first columns that hold NaN or infinity. ``or_else`` adds to the remedy for NaN."""
    values = X.data if sparse.issparse(X) else X
    for found, what, remedy in [
        (np.isnan(values), "NaN", f"Fill the missing values, as SimpleImputer does{or_else}."),
        (np.isinf(values), "infinity", "Replace it with a finite number, or drop those rows."),
    ]:
        columns = (
            np.unique(X.indices[found]) if sparse.issparse(X) else np.flatnonzero(found.any(0))
        )
        if len(columns):
            raise ValueError(f"Input X contains {what} in {name_columns(columns, names)}. {remedy}")


def name_columns(columns: Sequence[int] | Array, names: Sequence[Any] | None = None) -> str:
    """Return words such as "columns 'age', 'height'" for the columns at these positions."""
    listed = ", ".join(str(j) if names is None else repr(names[j]) for j in columns[:5])
    more = f" and {len(columns) - 5} more" if len(columns) > 5 else ""
    return f"column{'s' if len(columns) > 1 else ''} {listed}{more}"


def dense(product: Matrix) -> Array:
    """Return a product of rows, which is dense by nature, as a NumPy array."""
    return product.toarray() if sparse.issparse(product) else product


def take(X: Matrix, index: Array) -> Matrix:
    """Select rows, by the faster call where the layout allows it."""
    return X.take(index, axis=0) if isinstance(X, np.ndarray) and X.flags.c_contiguous else X[index]


def stack(blocks: list[Matrix]) -> Matrix:
    """Join blocks of rows."""
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.vstack(blocks)


def squared_norms(X: Matrix) -> Array:
    """Return each row's squared length."""
    return X.multiply(X).sum(axis=1) if sparse.issparse(X) else np.einsum("ij,ij->i", X, X)


def weighted_gram(X: Matrix, weights: Array | None = None) -> Array:
    """Return ``X.T @ diag(weights) @ X`` as one symmetric product."""
    if weights is not None:
        roots = np.sqrt(weights)
        X = sparse.diags_array(roots) @ X if sparse.issparse(X) else X * roots[:, None]
    return dense(X.T @ X)


def move_origin(grams: Array, step: Array) -> Array:
    """Turn Gram matrices of ``[z, 1]`` into those of ``[z - step, 1]``."""
    if not step.any():
        return grams
    moved = grams.copy()
    moved[..., :-1, :] -= step[:, None] * moved[..., -1:, :]
    moved[..., :, :-1] -= moved[..., :, -1:] * step
    return moved


def large_offsets(X: Matrix) -> Array:
    """Return the mean of each column that lies far from zero, and 0 for the others.

    Sums of squares lose digits in such columns (timestamps, say) unless the offset is taken
    out first. They have hardly any zeros, so taking it out keeps a sparse matrix sparse.
    """
    sample = checked(X[:: max(1, X.shape[0] // 64)])
    count = sample.shape[0]
    mean = np.ones(count) @ sample / count
    mean_square = np.ones(count) @ (sample * sample) / count
    return np.where(mean**2 > 0.99 * mean_square, mean, 0.0)


def subtract(X: Matrix, point: Array) -> Matrix:
    """Return ``X - point``. Sparse rows stay sparse, and ``X`` itself is never written to."""
    if not point.any():
        return X
    if sparse.issparse(X):
        return X - sparse.csr_array(np.ones((X.shape[0], 1))) @ sparse.csr_array(point[None])
    return X - point


def distinct_rows(X: Matrix) -> tuple[Array, Array]:
    """Return where each distinct row first stands, in sorted order, and each row's place there."""
    if not sparse.issparse(X):
        _, first, inverse = np.unique(X, axis=0, return_index=True, return_inverse=True)
        return first, inverse.ravel()
    # These keys sort as the dense rows would: an early positive entry puts a row late.
    keys = np.empty(X.shape[0], dtype=object)
    for i, (start, end) in enumerate(zip(X.indptr, X.indptr[1:], strict=False)):
        entries = zip(X.indices[start:end].tolist(), X.data[start:end].tolist(), strict=True)
        keys[i] = [*((1, -j, v) if v > 0 else (-1, j, v) for j, v in entries if v), (0,)]
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def column_names(X: Any) -> list[str] | None:
    """List the columns of a data frame. An array has none."""
    return nw.from_native(X).columns if is_into_dataframe(X) else None


def frame_like(X: Any, values: Array) -> Any:
    """Put values into a frame of X's kind, if X is one, since a pipeline may pick by name."""
    if is_pandas_dataframe(X):
        index = X.index if len(values) == len(X) else None
        return type(X)(values, index=index, columns=X.columns)
    if (names := column_names(X)) is None:
        return values
    return nw.from_numpy(values, names, backend=nw.get_native_namespace(X)).to_native()
