"""Running independent jobs, such as folds, on this machine's cores or on a cluster, with progress."""

import signal
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from groupwork.learning.jobs import cluster
from groupwork.learning.jobs.resume import Finished

Item = TypeVar("Item")
Result = TypeVar("Result")
WORKER_START_S = 4.0
# Jobs within a job run one after another and draw no bar: the outer run has the cores and the screen.
_INSIDE = ContextVar("inside a job", default=False)
_CORES: ContextVar[int | None] = ContextVar("the cores asked for", default=None)


def run_jobs(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    title: str,
    jobs: int | None = None,
    finished: Finished | None = None,
) -> list[Result]:
    """`work` on each item, in order. By default all cores join in once the first items show it will pay.

    Results that `finished` holds from an interrupted run are not made again, and new ones are added to it.
    """
    results: dict[int, Result] = finished.load() if finished else {}
    pending = [(work, at, item) for at, item in enumerate(items) if at not in results]
    with closing(_outcomes(pending, _CORES.get() or jobs)) as outcomes:
        for at, result, seconds in progress(outcomes, len(pending), title):
            results[at] = result
            if finished:
                finished.add(at, result, seconds)
    return [results[at] for at in range(len(items))]


@contextmanager
def on_cores(jobs: int | None) -> Iterator[None]:
    """Hold the block's runs to this many cores, such as those that a method starts while it is fitted."""
    token = _CORES.set(jobs)
    try:
        yield
    finally:
        _CORES.reset(token)


def _outcomes(
    pending: list[tuple[Callable[[Item], Result], int, Item]], jobs: int | None
) -> Generator[tuple[int, Result, float]]:
    """Each job's place, result and seconds, as they end."""
    from threadpoolctl import threadpool_limits

    if pending and not _INSIDE.get() and (client := cluster.CLIENT.get()):
        yield from cluster.outcomes(client, _timed, pending[0][0], [job[1:] for job in pending])
        return
    if _INSIDE.get() or len(pending) < 2:
        jobs = 1
    done = 0
    # One thread each, here as in the workers: it is faster on small arrays, and gives the same sums.
    with threadpool_limits(1):
        while done < len(pending) and jobs in (None, 1):
            yield (outcome := _timed(*pending[done]))
            done += 1
            # The first job also pays for imports, so it counts only when it is slow beyond doubt.
            seconds, left = outcome[2] - (done == 1) * WORKER_START_S, len(pending) - done
            if jobs is None and left > 1 and seconds * left > WORKER_START_S:
                jobs = -1
    if done < len(pending):
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1, initializer=_leave_ctrl_c_to_the_parent):
            run = Parallel(jobs, return_as="generator_unordered", batch_size=1)
        yield from run(delayed(_timed)(*job) for job in pending[done:])


def _timed(work: Callable[[Item], Result], at: int, item: Item) -> tuple[int, Result, float]:
    started = time.perf_counter()
    token = _INSIDE.set(True)
    try:
        return at, work(item), time.perf_counter() - started
    finally:
        _INSIDE.reset(token)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def progress(items: Iterable[Item], total: int, title: str, alike: bool = True) -> Iterable[Item]:
    """The items, with a bar where a person is watching, and the time left if they take `alike` long."""
    if _INSIDE.get() or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TimeRemainingColumn

    # A fold can take an hour, and rich would judge the pace by the last half minute.
    columns: list[str | ProgressColumn] = ["{task.description}", BarColumn(), MofNCompleteColumn()]
    columns += [TimeRemainingColumn()] * alike
    bar = Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=1e9)

    def tracked() -> Iterator[Item]:
        with bar:
            task = bar.add_task(title, total=total)
            bar.advance(task, 0)
            for item in items:
                yield item
                bar.advance(task)

    return tracked()
