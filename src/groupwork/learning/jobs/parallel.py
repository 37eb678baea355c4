"""Running independent jobs, such as folds, on this machine's cores or on a cluster, with progress."""

import signal
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import TypeVar

from groupwork.learning.jobs import cluster
from groupwork.learning.jobs.resume import Checkpoint

Item = TypeVar("Item")
Result = TypeVar("Result")
WORKER_START_S = 4.0  # About what it costs to start worker processes.
# Jobs within a job run one after another and draw no bar: the outer run has the cores and the screen.
_INSIDE_JOB = ContextVar("inside a job", default=False)
_CORES: ContextVar[int | None] = ContextVar("the cores asked for", default=None)


def run_jobs(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    title: str,
    jobs: int | None = None,
    checkpoint: Checkpoint | None = None,
) -> list[Result]:
    """Call `work` on each item, with a progress bar, and return the results in the items' order.

    Args:
        work: What to do with an item. It must be picklable.
        items: One for each job.
        title: The progress bar's.
        jobs: How many cores to use. By default all join in, once the first jobs show that it will pay.
        checkpoint: Holds results from an interrupted run, which are not made again, and gets the new ones.
    """
    results: dict[int, Result] = checkpoint.load() if checkpoint else {}
    pending = [(work, position, item) for position, item in enumerate(items) if position not in results]
    with closing(_completed(pending, _CORES.get() or jobs)) as completed:
        for position, result, seconds in progress(completed, len(pending), title):
            results[position] = result
            if checkpoint:
                checkpoint.add(position, result, seconds)
    return [results[position] for position in range(len(items))]


@contextmanager
def on_cores(jobs: int | None) -> Iterator[None]:
    """Limit all jobs started in this block to this many cores, even those that a method's `fit` starts."""
    token = _CORES.set(jobs)
    try:
        yield
    finally:
        _CORES.reset(token)


def _completed(
    pending: list[tuple[Callable[[Item], Result], int, Item]], jobs: int | None
) -> Generator[tuple[int, Result, float]]:
    """Run the jobs, and yield each one's position, result and seconds as it ends."""
    from threadpoolctl import threadpool_limits

    if pending and not _INSIDE_JOB.get() and (client := cluster.CLIENT.get()):
        yield from cluster.run_on_workers(client, _timed, pending[0][0], [job[1:] for job in pending])
        return
    # The self-contained app has no Python program that workers could be started with.
    if _INSIDE_JOB.get() or len(pending) < 2 or getattr(sys, "frozen", False):
        jobs = 1
    done = 0
    # One thread each, here as in the workers: it is faster on small arrays, and gives the same sums.
    with threadpool_limits(1):
        while done < len(pending) and jobs in (None, 1):
            yield (result := _timed(*pending[done]))
            done += 1
            # The first job also pays for imports, so it counts only when it is slow beyond doubt.
            seconds, remaining = result[2] - (WORKER_START_S if done == 1 else 0), len(pending) - done
            if jobs is None and remaining > 1 and seconds * remaining > WORKER_START_S:
                jobs = -1
    if done < len(pending):
        from joblib import Parallel, delayed, parallel_config

        with parallel_config("loky", inner_max_num_threads=1, initializer=_leave_ctrl_c_to_the_parent):
            run = Parallel(jobs, return_as="generator_unordered", batch_size=1)
        yield from run(delayed(_timed)(*job) for job in pending[done:])


def _timed(work: Callable[[Item], Result], position: int, item: Item) -> tuple[int, Result, float]:
    started = time.perf_counter()
    token = _INSIDE_JOB.set(True)
    try:
        return position, work(item), time.perf_counter() - started
    finally:
        _INSIDE_JOB.reset(token)


def _leave_ctrl_c_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def progress(items: Iterable[Item], total: int, title: str, show_time_left: bool = True) -> Iterable[Item]:
    """Iterate over the items, with a progress bar if standard error is a terminal and this is no job."""
    if _INSIDE_JOB.get() or not sys.stderr.isatty():
        return items
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, ProgressColumn, TimeRemainingColumn

    columns: list[str | ProgressColumn] = ["{task.description}", BarColumn(), MofNCompleteColumn()]
    if show_time_left:
        columns.append(TimeRemainingColumn())
    # A fold can take an hour, and rich would judge the pace by the last half minute.
    bar = Progress(*columns, console=Console(stderr=True), transient=True, speed_estimate_period=1e9)

    def tracked() -> Iterator[Item]:
        with bar:
            task = bar.add_task(title, total=total)
            bar.advance(task, 0)
            for item in items:
                yield item
                bar.advance(task)

    return tracked()
