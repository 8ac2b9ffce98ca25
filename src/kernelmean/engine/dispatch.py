"""Sends tasks to this machine's threads, or to the configured Dask cluster."""

import math
import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence

from kernelmean.core.config import settings, thread_count
from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.core.threads import Result, Task, as_worker, run_tasks


def task_budget() -> tuple[int, int]:
    """How many parts a sample should at least be split into, and the most tasks for one job."""
    client = settings().client
    if client is None:
        return 1, max(256, 16 * thread_count())
    threads = max(1, sum(client.nthreads().values()))
    return math.ceil(3 * math.sqrt(threads)), max(256, 16 * threads)


def dispatch(
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], object],
    *,
    description: str,
    threaded: bool = True,
) -> None:
    """Like `run_tasks`, but on the configured Dask cluster if there is one.

    `work`, with the data that it holds, is sent once. Dask does the scheduling and the retries.
    """
    if (client := settings().client) is None:
        run_tasks(work, tasks, collect, description=description, threaded=threaded)
        return
    import cloudpickle

    try:
        payload = cloudpickle.dumps(work)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"The kernel or its data cannot be sent to the cluster ({error}). "
            "Make it picklable, or run without a client."
        ) from None
    token = uuid.uuid4().hex
    # Scattered data dies with its workers. The scheduler can run this task again.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        shared = client.submit(pickle.loads, payload, key=f"kernelmean-data-{token}")
    keys = [(f"kernelmean-tiles-{token}", i) for i in range(len(tasks))]
    futures = client.map(_run, [shared] * len(tasks), tasks, key=keys)
    try:
        with progress(description, len(futures)) as advance:
            for future in futures:
                collect(future.result())
                advance()
    finally:
        client.cancel([shared, *futures])


def _run(work: Callable[[Task], Result], task: Task) -> Result:
    with as_worker():
        return work(task)
