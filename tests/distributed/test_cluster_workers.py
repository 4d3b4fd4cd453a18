"""Workers come and go, schedulers may be absent, and a fit may be interrupted."""

import os
import signal
import socket

import numpy as np
import pytest
from clusters import chunked, local_client, task_count, wait_until
from sklearn.base import clone
from support import assert_same_bits, problem, run_python

from rosenblatt import MLPClassifier, Perceptron
from rosenblatt.distributed import fit
from rosenblatt.distributed.cluster import Cluster
from rosenblatt.distributed.connection import connect

X, Y = problem(8000, dtype=np.float32)
NETWORK = MLPClassifier((16,), max_iter=5, dropout=0.1, random_state=0)


@pytest.fixture
def before_rounds(monkeypatch):
    """Call a function with (the round's number, the shards' futures) before each round."""

    def watch(function):
        total, numbers = Cluster.total, iter(range(1000))

        def watched(cluster, tasks, model, shards):
            function(next(numbers), shards)
            return total(cluster, tasks, model, shards)

        monkeypatch.setattr(Cluster, "total", watched)

    return watch


def test_one_worker_or_two_or_a_killed_one_give_the_same_bits(client, before_rounds):
    perceptron = Perceptron(n_iter=3, keep="average", shuffle=True, random_state=0)
    expected = [fit(clone(each), chunked(X), Y, client=client) for each in (NETWORK, perceptron)]
    with local_client(1) as lone:
        for model in expected:
            assert_same_bits(fit(clone(model), chunked(X), Y, client=lone), model)

    def kill(number, shards):
        if number == 3:
            ((holder, *_),) = client.who_has(shards[:1]).values()
            os.kill(before[holder], signal.SIGKILL)

    before = client.run(os.getpid)
    before_rounds(kill)
    assert_same_bits(fit(clone(NETWORK), chunked(X), Y, client=client), expected[0])
    client.wait_for_workers(2)  # its nanny starts another
    assert len(set(before.values()) - set(client.run(os.getpid).values())) == 1


def test_shards_are_even_and_spread_and_rounds_leave_nothing_behind(client, before_rounds):
    counts = []

    def look(number, shards):
        if number == 0:
            holders = client.who_has(shards).values()
            for worker in client.nthreads():
                assert sum(worker in each for each in holders) >= 3
            for block in client.gather(shards):
                assert block.rows == 1000
                assert abs(np.bincount(block.y[:, 0].astype(int)) - np.bincount(Y) / 8).max() < 2
            counts.append(task_count(client))
        wait_until(lambda: task_count(client) <= counts[0])

    before_rounds(look)
    order = np.argsort(Y)
    fit(clone(NETWORK), chunked(X[order], 8000), Y[order], client=client)
    assert counts


def test_ctrl_c_keeps_the_weights_and_frees_the_cluster(client, before_rounds):
    before_rounds(lambda number, _: number == 2 and signal.raise_signal(signal.SIGINT))
    model = clone(NETWORK)
    with pytest.raises(KeyboardInterrupt) as held:
        fit(model, chunked(X), Y, client=client)
    wait_until(lambda: task_count(client) == 0)
    assert held.traceback  # which holds the fit's futures
    assert_same_bits(
        model, fit(clone(NETWORK).set_params(max_iter=2), chunked(X), Y, client=client)
    )


def test_the_users_persisted_rows_survive(client):
    rows = client.persist(chunked(X))
    fit(Perceptron(n_iter=1), rows, Y, client=client)
    assert np.array_equal(client.compute(rows, sync=True), X)


def test_connect(client):
    with connect(client.scheduler.address.removeprefix("tcp://")) as own:
        assert own.nthreads() == client.nthreads()
    assert own.status == "closed"
    with pytest.raises(ValueError, match="a Worker answered"), connect(min(client.nthreads())):
        pass


@pytest.mark.parametrize("is_listening", [False, True], ids=["closed", "silent"])
def test_an_unreachable_scheduler(is_listening, capfd, caplog, monkeypatch):
    monkeypatch.setattr("rosenblatt.distributed.connection._PATIENCE", 1.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        if not is_listening:
            server.close()
        with (
            pytest.raises(ValueError, match=f"^Could not reach .* at {address} .*$"),
            connect(address),
        ):
            pass
    assert not capfd.readouterr().err
    assert not caplog.records


def test_a_scheduler_with_no_workers_that_then_stops(monkeypatch):
    monkeypatch.setattr("rosenblatt.distributed.connection._PATIENCE", 1.2)
    with local_client(0) as owner:

        def fit_while_it_stops():
            with connect(owner.scheduler.address) as own:
                with pytest.raises(UserWarning, match="no workers yet"):
                    fit(Perceptron(), chunked(X), Y, client=own)
                owner.close()
                owner.cluster.close()
                fit(Perceptron(), chunked(X), Y, client=own)

        with pytest.raises(ValueError, match="Lost the Dask scheduler"):
            fit_while_it_stops()


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1", "127.0.0.1:port", "127.0.0.1:99999", "http://127.0.0.1:1", ":1"]
)
def test_a_malformed_address(address):
    with pytest.raises(ValueError, match="is not a scheduler's address"), connect(address):
        pass


def test_the_import_says_what_to_install():
    program = (
        "import sys; sys.modules['dask'] = None\n"
        "try: import rosenblatt.distributed\n"
        "except ImportError as error: print(error)"
    )
    assert 'pip install "dask[array,dataframe,distributed]"' in run_python("-c", program)
