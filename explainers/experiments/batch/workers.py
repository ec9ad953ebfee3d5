"""Running a job in this process, on several cores, or on a Dask cluster. Lines come in order.

A worker is sent the job once, and after that only the numbers of instances. Each uses one
thread for arithmetic, so that rounding is the same in all of them.
"""

import dataclasses
import gc
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor
from typing import Any

from explainers.core.errors import ExplainError, SettingsError, needs_extra
from explainers.core.version import __version__
from explainers.experiments.batch.job import Job
from explainers.models.catalogue import without_caches

Lines = Generator[str, None, None]

_AHEAD_FOR_EACH_THREAD = 4
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120
_DIED = "A worker died, perhaps from lack of memory. Run the same command again to resume."

_jobs: dict[str, Job] = {}
_unpacking = threading.Lock()


def on_cores(job: Job, indices: Sequence[int], n_jobs: int) -> Lines:
    """`n_jobs` is as in joblib, where -1 stands for all cores."""
    from joblib import Parallel, delayed, effective_n_jobs
    from threadpoolctl import threadpool_limits

    n_jobs = min(effective_n_jobs(n_jobs), len(indices))
    if n_jobs <= 1:
        with threadpool_limits(1):
            yield from map(job.line, indices)
        return
    pool = Parallel(
        n_jobs,
        return_as="generator",
        batch_size=1,
        initializer=_start_process,
        initargs=(_packed(job), os.getpid()),
    )
    try:
        yield from pool(delayed(_line)("", index) for index in indices)
    except BrokenExecutor as error:
        raise ExplainError(_DIED) from error


def on_cluster(job: Job, indices: Sequence[int], address: str) -> Lines:
    if not indices:
        return
    with _connect(address) as client:
        from distributed import KilledWorker

        pending: deque[Any] = deque()
        try:
            packed = client.scatter(_packed(job), broadcast=True, hash=False)
            for index in indices:
                # Workers may join or leave while the batch runs.
                if not pending or index % 100 == 0:
                    ahead = _AHEAD_FOR_EACH_THREAD * max(1, sum(client.nthreads().values()))
                pending.append(client.submit(_line, packed.key + "-job", index, packed, pure=False))
                while len(pending) >= ahead:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except KilledWorker as error:
            raise ExplainError(_DIED) from error
        except Exception as error:
            raise ExplainError(
                f"The cluster failed with {type(error).__name__}: {error}. "
                "Run the same command again to resume."
            ) from error


def _connect(address: str) -> Any:
    """A client of a cluster that has a worker, and whose workers all run this version."""
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError as error:
        raise SettingsError(needs_extra("--scheduler", "dask")) from error
    try:
        # A client that is given a malformed address hangs when it is collected.
        resolve_address(address)
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SettingsError(f"No Dask scheduler answers at {address}: {error}") from error
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        if others := set(client.run(_version).values()) - {__version__}:
            raise ImportError(f"one has {others.pop()}")
    except (TimeoutError, ImportError) as error:
        client.close()
        raise SettingsError(
            f"The cluster at {address} needs workers with Sidelight {__version__}: {error}"
        ) from error
    return client


def _version() -> str:
    return __version__


def _packed(job: Job) -> bytes:
    import cloudpickle

    return bytes(cloudpickle.dumps(dataclasses.replace(job, model=without_caches(job.model))))


def _unpack(name: str, packed: bytes) -> Job:
    from threadpoolctl import threadpool_limits

    with _unpacking:
        if name not in _jobs:
            _jobs.clear()
            _jobs[name] = pickle.loads(packed)
            threadpool_limits(1)
        return _jobs[name]


def _line(name: str, index: int, packed: bytes = b"") -> str:
    return _unpack(name, packed).line(index)


def _start_process(packed: bytes, parent: int) -> None:
    def end_with_parent() -> None:
        import psutil

        # On Windows, a process keeps its parent's id after the parent has ended.
        while os.getppid() == parent and psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    # Ctrl+C reaches every process of the terminal, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=end_with_parent, daemon=True).start()
    _unpack("", packed)
    # Otherwise every full collection walks the model and its data again.
    gc.freeze()
