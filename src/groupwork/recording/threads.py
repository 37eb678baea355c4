"""How many cores the speech models use, and running a stream of work on them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from joblib import cpu_count
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST = 8  # More gain little, and each holds a window's activations.


def thread_count() -> int:
    """$OMP_NUM_THREADS, as for the other numeric libraries, or else the cores."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() and int(limit) else min(int(cpu_count()), _MOST)


@contextmanager
def single_threaded_numpy() -> Iterator[None]:
    """After each small matrix product, NumPy's idle threads would spin on the cores that the models need."""
    with threadpool_limits(1, "blas"):
        yield


def map_in_threads(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map` on every core. Unlike an executor's, it takes items only as fast as they are done."""
    threads = thread_count()
    with single_threaded_numpy(), ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
