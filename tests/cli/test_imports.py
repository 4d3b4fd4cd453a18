"""Using a model file must not wait for scikit-learn, and must answer as the estimator does."""

import pandas as pd
from support import run_python
from tabular import fitted_of_each_kind

from rosenblatt import save

KINDS = ("csv", "parquet")

PROGRAM = """
import sys
from rosenblatt.cli.main import main

for line in sys.argv[1:]:
    assert main(line.split()) == 0, line
    assert not {"sklearn", "scipy.stats", "scipy.optimize"} & set(sys.modules), line
"""


def test_model_files_are_used_without_scikit_learn(tmp_path):
    cases, lines = fitted_of_each_kind(), []
    for name, (model, rows, targets) in cases.items():
        save(model, tmp_path / name)
        lines.append(f"inspect {name}")
        if hasattr(model, "predict"):
            frame = pd.DataFrame(rows).rename(columns=str)
            frame.to_parquet(tmp_path / f"{name}.parquet")
            frame.to_csv(tmp_path / f"{name}.csv", index=False)
            lines += [f"predict {name} {name}.{kind} --output {name}.out" for kind in KINDS]
            if targets.ndim == 1:
                frame.assign(y=targets).to_csv(tmp_path / f"{name}.test.csv", index=False)
                lines.append(f"evaluate {name} {name}.test.csv --target y")
    run_python("-c", PROGRAM, *lines, cwd=tmp_path)
    for name, (model, rows, _) in cases.items():
        if hasattr(model, "predict"):
            out = pd.read_csv(tmp_path / f"{name}.out", engine="pyarrow")  # which rounds exactly
            expected = model.predict(rows)
            found = out.filter(like="prediction").to_numpy().astype(expected.dtype)
            assert found.ravel().tolist() == expected.ravel().tolist(), name
