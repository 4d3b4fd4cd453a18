"""Clusters of worker processes on loopback, and what the tests ask of them."""

import time
from contextlib import contextmanager

import dask
import dask.array as da
from distributed import Client, LocalCluster


@contextmanager
def local_client(workers):
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # With no dashboard, the scheduler would still serve HTTP on a fixed port, which two would share.
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def chunked(array, rows=1000):
    return da.from_array(array, (rows, *array.shape[1:]), name=False, asarray=False)


def task_count(client):
    return client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
