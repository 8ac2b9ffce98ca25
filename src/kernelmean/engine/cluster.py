"""Tasks on a Dask cluster. Scheduling and retries are Dask's."""

import pickle
import uuid
import warnings
from collections.abc import Callable, Sequence

import cloudpickle
from distributed import Client

from kernelmean.core.errors import InputError
from kernelmean.core.progress import progress
from kernelmean.engine.threads import Result, Task, as_worker


def run_on_cluster(
    client: Client,
    work: Callable[[Task], Result],
    tasks: Sequence[Task],
    collect: Callable[[Result], object],
    description: str,
) -> None:
    """Send `work`, with the data that it holds, once; then collect its results in order."""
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
