"""Running jobs on the workers of a Dask scheduler."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from groupwork.data.errors import InputError
from groupwork.data.extras import require

CLIENT: ContextVar[Any] = ContextVar("the cluster's client", default=None)
TIMEOUT_S = 10
NO_WORKER_TIMEOUT_S = 300


@contextmanager
def on_cluster(address: str | None) -> Iterator[None]:
    """Run the folds of every `train`, `evaluate` and `compare` in this block on a Dask cluster.

    The data is sent to the workers, so use machines and a network that you trust.

    Args:
        address: The Dask scheduler's address. With None, the folds run on this machine.

    Example:
        >>> with groupwork.on_cluster("tcp://scheduler:8786"):
        ...     groupwork.compare("my-study", papers=True)
    """
    if not address:
        yield
        return
    distributed = require("distributed", "cluster")
    try:
        client = distributed.Client(address, timeout=TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f'No Dask scheduler answers at "{address}". Start one with `dask scheduler`, '
            "and give the address that it prints."
        ) from None
    token = CLIENT.set(client)
    try:
        with client:
            _await_worker(client, TIMEOUT_S)
            yield
    finally:
        CLIENT.reset(token)


def run_on_workers(
    client: Any, call: Callable[..., Any], work: Callable[..., Any], jobs: Sequence[tuple[Any, ...]]
) -> Iterator[Any]:
    """Yield `call(work, *job)` for each job, as it ends. A lost worker's jobs go to the others."""
    import cloudpickle
    import dask.config
    import distributed

    # joblib's back end scatters the data, which is then lost with its worker. A task can be run again.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        pickled_work = client.submit(bytes, cloudpickle.dumps(work), pure=False)
    waiting = {
        client.submit(_unpickle_and_call, call, pickled_work, cloudpickle.dumps(job), pure=False)
        for job in jobs
    }
    try:
        while waiting:
            try:
                with client.as_current():
                    done, waiting = distributed.wait(waiting, TIMEOUT_S, "FIRST_COMPLETED")  # type: ignore[no-untyped-call]
            except TimeoutError:
                _await_worker(client, NO_WORKER_TIMEOUT_S)
            else:
                yield from (future.result() for future in done)
    except (distributed.KilledWorker, distributed.CancelledError, ConnectionError) as error:
        raise InputError(
            f"The cluster failed ({type(error).__name__}). Check its logs, then run the same command again."
        ) from error


def _unpickle_and_call(call: Callable[..., Any], work: bytes, job: bytes) -> Any:
    return call(pickle.loads(work), *pickle.loads(job))


def _await_worker(client: Any, seconds: float) -> None:
    try:
        client.wait_for_workers(1, seconds)
    except TimeoutError:
        raise InputError(
            f"The Dask scheduler has no workers. Start some with `dask worker {client.scheduler.address}`."
        ) from None
