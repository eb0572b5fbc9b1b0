"""A Dask cluster as a joblib backend.

joblib's own Dask backend leaves large arguments on one worker, and waits for ever if that worker
dies. Here each task carries its arguments, so the scheduler can always run it again.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import distributed
from distributed.comm.addressing import parse_address, parse_host_port, unparse_host_port
from joblib import ParallelBackendBase
from threadpoolctl import threadpool_limits

from grainsort import workers
from grainsort.errors import InputError, ToolError

CONNECT_SECONDS = 5
PATIENCE_SECONDS = 60  # without any worker, or without an answer from the scheduler
_USUAL_PORT = 8786
_NO_ANSWER = (OSError, TimeoutError, distributed.TimeoutError)


@contextmanager
def on_cluster(address: str) -> Iterator[None]:
    """Within the block, measuring and training run on the workers of the scheduler at `address`."""
    with _connect(address) as client:
        backend = _Backend(client, address)
        backend.check_workers()
        threading.Thread(target=backend.watch, daemon=True).start()
        token = workers.cluster.set(backend)
        try:
            yield
        finally:
            workers.cluster.reset(token)
            backend.finished.set()


def _connect(address: str) -> distributed.Client:
    try:
        scheme, place = parse_address(address.strip())
        host, port = parse_host_port(place, _USUAL_PORT)
        if not host or not 0 < port < 1 << 16:
            raise ValueError("it needs a host and a port")
        full = f"{scheme}://{unparse_host_port(host, port)}"
        with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has a loop already
            thread.submit(asyncio.run, asyncio.wait_for(_greet(full), CONNECT_SECONDS)).result()
        return distributed.Client(full, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{address!r} is not a scheduler's address ({error}); "
            f"give the one that `dask scheduler` prints, such as tcp://HOST:{_USUAL_PORT}"
        ) from error
    except (*_NO_ANSWER, RuntimeError) as error:
        raise ToolError(
            f"{address}: no Dask scheduler answers there within {CONNECT_SECONDS} s; "
            "check the address, or start one with `dask scheduler`"
        ) from error


async def _greet(address: str) -> None:
    """Dask's own timeout leaves out the handshake, so a silent port would hold it for ever."""
    connection = await distributed.comm.connect(address)
    await connection.close()


def _run(batch: Callable[[], Any]) -> Any:
    # Never restored: a worker's other threads may be in the middle of a sum.
    threadpool_limits(1)
    return batch()


class _Backend(ParallelBackendBase):
    supports_retrieve_callback = True

    def __init__(self, client: distributed.Client, address: str) -> None:
        super().__init__(nesting_level=0)
        self.finished = threading.Event()
        self._client, self._address = client, address
        self._waiting: dict[Future[Any], distributed.Future] = {}
        self._threads = 0

    def _error(self, what: str) -> ToolError:
        return ToolError(f"{self._address}: {what}")

    def check_workers(self) -> None:
        ours, cure = version("grainsort"), "install this same grainsort[cluster] on every machine"
        try:
            self._client.wait_for_workers(1, timeout=CONNECT_SECONDS)
            found = self._client.run(
                version, "grainsort", on_error="return", callback_timeout=PATIENCE_SECONDS
            )
            self._threads = sum(self._client.nthreads().values())
        except _NO_ANSWER as error:
            raise self._error("no worker answers; start some with `dask worker`") from error
        for worker, theirs in found.items():
            if isinstance(theirs, PackageNotFoundError):
                raise self._error(f"the worker {worker} has no grainsort; {cure}")
            if isinstance(theirs, str) and theirs != ours:
                raise self._error(f"the worker {worker} has grainsort {theirs}, not {ours}; {cure}")

    def watch(self) -> None:
        """Ends the work once the cluster has been gone for too long. Dask itself would wait."""
        last_seen = time.monotonic()
        while not self.finished.wait(1):
            with suppress(Exception):  # whatever stops the answer, the clock below decides
                client = self._client
                if client.sync(client.scheduler.ncores, callback_timeout=CONNECT_SECONDS):
                    last_seen = time.monotonic()
            if time.monotonic() - last_seen > PATIENCE_SECONDS:
                failure = self._error(
                    f"no worker has answered for {PATIENCE_SECONDS} s; "
                    "restart the cluster and run this again"
                )
                for job in list(self._waiting):
                    self._settle(job, job.set_exception, failure)

    def effective_n_jobs(self, n_jobs: int) -> int:
        """The caller's limit is for its own machine. With 1, joblib would keep the work here."""
        return max(2, self._threads)

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Future[Any]:
        job: Future[Any] = Future()
        job.add_done_callback(callback)
        try:
            task = self._waiting[job] = self._client.submit(_run, func, pure=False)
            task.add_done_callback(lambda task: self._collect(job, task))
        except distributed.client.ClosedClientError:
            job.set_exception(self._lost())
        return job

    def _lost(self) -> ToolError:
        return self._error("the scheduler was lost; restart the cluster and run this again")

    def _collect(self, job: Future[Any], task: distributed.Future) -> None:
        try:
            result = task.result()
        except distributed.KilledWorker:
            cause = "one task killed several workers; give each more memory (--memory-limit)"
            self._settle(job, job.set_exception, self._error(cause))
        except (CancelledError, distributed.comm.CommClosedError):
            self._settle(job, job.set_exception, self._lost())
        except Exception as error:  # the task's own, which joblib raises in the caller
            self._settle(job, job.set_exception, error)
        else:
            self._settle(job, job.set_result, result)

    def _settle(self, job: Future[Any], setter: Callable[[Any], None], outcome: Any) -> None:
        if self._waiting.pop(job, None) is not None:
            setter(outcome)

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        return out.result()
