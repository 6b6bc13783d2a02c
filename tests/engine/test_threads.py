"""A fit respects the process's thread limits, and leaves them as it found them."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tests.cases import assert_close, blobs
from twinlib import LSTWSVM, TBSVM
from twinlib.engine import threads
from twinlib.engine.threads import for_each_in_threads

pytestmark = pytest.mark.skipif(
    not any(b.get("threading_layer") == "pthreads" for b in threadpool_info()),
    reason="only OpenBLAS's own pools are managed",
)


def blas_threads():
    return {b["filepath"]: b["num_threads"] for b in threadpool_info() if b["user_api"] == "blas"}


@pytest.mark.parametrize("limit", [1, 2])
def test_only_one_pool_has_threads_during_a_fit(limit):
    seen = []

    def kernel(A, B):
        seen.append(sorted(blas_threads().values()))
        return A @ B.T

    with threadpool_limits(limit), ThreadPoolExecutor(1) as another_thread:
        LSTWSVM(kernel=kernel).fit(*blobs(120))
        another_thread.submit(LSTWSVM(kernel=kernel).fit, *blobs(120)).result()
    assert all(counts == [1] * (len(counts) - 1) + [limit] for counts in seen)


def test_limits_are_restored_after_failures_and_fits_at_once():
    X, y = blobs(9000)
    models = [
        TBSVM(),
        LSTWSVM(kernel="rbf", n_landmarks=480),
        TBSVM(),
        LSTWSVM(c3=0, kernel="poly", n_landmarks=50),
    ]
    with threadpool_limits(2):
        before = blas_threads()
        with ThreadPoolExecutor(4) as pool:
            errors = [job.exception() for job in [pool.submit(m.fit, X, y) for m in models]]
        assert [error is None for error in errors] == [True, True, True, False]
        assert blas_threads() == before


@pytest.mark.parametrize("limit", [1, 2])
def test_chunks_use_as_many_threads_as_blas_may(limit):
    together, results = threading.Barrier(limit, timeout=60), []

    def work(chunk):
        together.wait()
        return chunk, threading.get_ident(), max(blas_threads().values())

    with threadpool_limits(limit):
        for_each_in_threads(work, range(4), results.append)
    chunks, workers, blas = zip(*results, strict=True)
    assert (chunks, len(set(workers)), set(blas)) == ((0, 1, 2, 3), limit, {1})


def test_threaded_moments_equal_those_of_small_batches():
    X, y = blobs(9000)
    with threadpool_limits(2):
        whole = LSTWSVM(kernel="rbf", landmarks=X[:480]).fit(X, y)
    streamed = LSTWSVM(kernel="rbf", landmarks=X[:480])
    for half in (slice(4500), slice(4500, None)):
        streamed.partial_fit(X[half], y[half], [0, 1])
    assert_close(whole.plane_values(X[:50]), streamed.plane_values(X[:50]), 1e-7)


def test_with_one_thread_the_work_stays_in_the_callers():
    """MKL's limit holds only in the thread that set it."""
    workers = []
    with threadpool_limits(1):
        for_each_in_threads(lambda chunk: threading.get_ident(), range(3), workers.append)
    assert workers == [threading.get_ident()] * 3


AFTER_THE_MAIN_THREAD = """
import threading
import numpy as np
from threadpoolctl import threadpool_limits
from twinlib import LSTWSVM

X = np.random.default_rng(0).normal(size=(20_000, 5))
model = LSTWSVM(kernel="rbf").fit(X[:300], X[:300, 0] > 0)
threadpool_limits(2)
expected = model.decision_function(X)

def serve():
    threading.main_thread().join()
    print(np.allclose(model.decision_function(X), expected))

threading.Thread(target=serve).start()
"""


def test_a_large_prediction_works_after_the_main_thread_has_ended():
    done = subprocess.run([sys.executable, "-c", AFTER_THE_MAIN_THREAD], capture_output=True)
    assert (done.stdout.strip(), done.stderr) == (b"True", b"")


def waiting_fit(barrier):
    """Return a fit that waits twice at the barrier, in the middle of summing its moments."""
    X, y = blobs(1500)
    waits = [barrier.wait, barrier.wait]

    def kernel(A, B):
        while waits:
            waits.pop()()
        return A @ B.T

    return lambda: LSTWSVM(kernel=kernel, landmarks=X[:7]).fit(X, y)


def test_fits_on_separate_threads_run_at_once():
    together = threading.Barrier(2, timeout=20)
    with ThreadPoolExecutor(2) as pool:
        jobs = [pool.submit(waiting_fit(together)) for _ in range(2)]
    assert [job.exception() for job in jobs] == [None, None]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_child_forked_during_a_fit_can_fit_and_has_all_its_threads():
    context, barrier = multiprocessing.get_context("fork"), threading.Barrier(2, timeout=60)
    received, sent = context.Pipe()

    def in_child():
        LSTWSVM(kernel="rbf").fit(*blobs(120))
        sent.send(blas_threads())

    child = context.Process(target=in_child, daemon=True)
    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        before = blas_threads()
        pool.submit(waiting_fit(barrier))
        barrier.wait()
        child.start()
        barrier.wait()
    assert received.poll(20)
    assert received.recv() == before


@pytest.mark.parametrize(
    ("path", "is_scipys"),
    [
        ("/venv/site-packages/scipy.libs/libscipy_openblas.so", True),
        ("/venv/site-packages/scipy/.dylibs/libscipy_openblas.dylib", True),
        ("/venv/site-packages/numpy.libs/libscipy_openblas64_.so", False),
        ("/conda/envs/scipy/lib/libopenblas.so", False),
    ],
)
def test_only_the_blas_in_scipys_wheel_is_taken_for_its_own(path, is_scipys, monkeypatch):
    library = SimpleNamespace(filepath=path, internal_api="openblas")
    found = SimpleNamespace(lib_controllers=[library])
    monkeypatch.setattr(threads.ThreadpoolController, "select", lambda self, **kinds: found)
    expected = ([library], []) if is_scipys else ([], [library])
    assert threads._libraries.__wrapped__() == expected
