"""Use the cores that BLAS is allowed, without letting two thread pools fight for them.

The wheels of NumPy and SciPy each carry an OpenBLAS whose idle threads spin. Code that alternates
between the two is then slower on two cores than on one, so a fit holds SciPy's to one thread.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

# A limit holds for the whole process. So the first holder sets it, and the last one lifts it.
_lock = threading.Lock()
_holds: list[tuple[int, list[Any]]] = []  # a thread, and the libraries that it holds
_threads_before: dict[Any, int] = {}


def one_blas_pool() -> AbstractContextManager[None]:
    """Hold SciPy's own BLAS, if it has one, to one thread."""
    return _one_thread_each(_libraries()[0])


def one_blas_thread() -> AbstractContextManager[None]:
    """Hold every OpenBLAS to one thread, for callers that bring threads of their own."""
    scipys, others = _libraries()
    return _one_thread_each(scipys + others)


def for_each_in_threads(
    work: Callable[[Chunk], Result], chunks: Iterable[Chunk], collect: Callable[[Result], None]
) -> None:
    """Pass each ``work(chunk)`` to ``collect``, in order, using as many threads as BLAS may.

    Unlike BLAS's own threads, these share the elementwise work too, such as a kernel's ``exp``.
    """
    n_threads = min((library.num_threads for library in _libraries()[1]), default=1)
    if n_threads == 1:  # MKL's limit is the calling thread's own, and a pool would escape it
        for chunk in chunks:
            collect(work(chunk))
        return
    pending: deque[Callable[[], Result]] = deque()
    with one_blas_thread(), ThreadPoolExecutor(n_threads) as pool:
        for chunk in chunks:
            try:
                pending.append(pool.submit(work, chunk).result)
            except RuntimeError:  # a pool takes no work once the main thread has ended
                pending.append(partial(work, chunk))
            if len(pending) > n_threads:  # so that results cannot pile up
                collect(pending.popleft()())
        for result in pending:
            collect(result())


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """Return the OpenBLAS that SciPy's wheel carries, and any other. Looking them up is slow.

    Other kinds of BLAS come with one pool for both packages, and are left to themselves.
    """
    found = ThreadpoolController().select(threading_layer="pthreads").lib_controllers
    found = [library for library in found if library.internal_api == "openblas"]
    scipys = [library for library in found if _is_in_scipys_wheel(Path(library.filepath))]
    return scipys, [library for library in found if library not in scipys]


def _is_in_scipys_wheel(library: Path) -> bool:
    return library.match("scipy.libs/*") or library.match("scipy/.dylibs/*")


@contextmanager
def _one_thread_each(libraries: list[Any]) -> Iterator[None]:
    hold = threading.get_ident(), libraries
    with _lock:
        _holds.append(hold)
        _apply_holds()
    try:
        yield
    finally:
        with _lock:
            _holds.remove(hold)
            _apply_holds()


def _apply_holds() -> None:
    """Limit each library that has come to be held, and restore each that no longer is."""
    held = {library for _, libraries in _holds for library in libraries}
    for library in held.difference(_threads_before):
        _threads_before[library] = library.num_threads
        _set_threads(library, 1)
    for library in _threads_before.keys() - held:
        _set_threads(library, _threads_before.pop(library))


def _set_threads(library: Any, count: int) -> None:
    # From 3.8, threadpoolctl obeys only the first thread that asks, until that claim is cleared.
    clear = getattr(library, "clear_controlling_thread", lambda force: None)
    clear(force=True)
    library.set_num_threads(count)
    clear(force=True)


def _after_fork_in_child() -> None:
    """Lift the holds of the other threads, which a forked child does not have."""
    _holds[:] = [hold for hold in _holds if hold[0] == threading.get_ident()]
    _apply_holds()
    _lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork_in_child
    )
