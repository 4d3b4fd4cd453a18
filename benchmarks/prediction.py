"""`predict_proba` on MNIST, beside ONNX Runtime running our own export of the same model."""

from dataclasses import replace

import numpy as np

from benchmarks import contenders, report, trials
from benchmarks.problems import MNIST
from benchmarks.processes import CORES, ONE_CORE, apart
from benchmarks.turns import OURS, Entry, race

NETWORKS = [MNIST, replace(MNIST, hidden=(100,))]
BATCHES = {"one row": 1, "64 rows": 64, "60,000 rows": 60_000}
# (threads, cores). With 0, ONNX Runtime counts the threads itself, and also pins them.
THREAD_SETTINGS = [(1, ONE_CORE), (len(CORES), CORES), (0, CORES)]


def _trained(problem):
    return contenders.estimator("rosenblatt", problem).fit(*problem.data())


def _ours(model, rows):
    return trials.on_batches(model.predict_proba, MNIST.data()[0], rows)


def _exported(model, rows, threads):
    import onnxruntime

    from rosenblatt import to_onnx

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString(), options)

    def predict_proba(batch):
        return session.run(["probabilities"], {"X": batch})[0]

    trial = trials.on_batches(predict_proba, MNIST.data()[0], rows)
    np.testing.assert_allclose(trial.run(), _ours(model, rows).run(), rtol=0, atol=1e-5)
    return trial


def onnx_runtime(options):
    models = apart([(_trained, problem) for problem in NETWORKS])
    heats = {
        f"{problem.shape}, {batch}": [
            Entry(OURS, (_ours, model, rows)),
            *(
                Entry("ONNX Runtime", (_exported, model, rows, threads), cores, variant=threads)
                for threads, cores in THREAD_SETTINGS
            ),
        ]
        for problem, model in zip(NETWORKS, models, strict=True)
        for batch, rows in BATCHES.items()
    }
    return report.speed_table(race(heats, options.rounds or 5))
