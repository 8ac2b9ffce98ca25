"""Sends tasks to this machine's threads, or to the configured Dask cluster."""

import math
from collections.abc import Callable, Sequence

from kernelmean.core.config import settings, thread_count
from kernelmean.engine.threads import Result, Task, run_tasks


def task_budget() -> tuple[int, int]:
    """The runs to cut a side into even if one tile would hold it, and the most tasks for a job."""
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
    """As `run_tasks`, but on the cluster if there is one."""
    if (client := settings().client) is None:
        run_tasks(work, tasks, collect, description=description, threaded=threaded)
    else:
        from kernelmean.engine.cluster import run_on_cluster

        run_on_cluster(client, work, tasks, collect, description)
