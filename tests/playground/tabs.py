"""A tab without the browser."""

import base64
import json

import numpy as np
import pandas as pd

from rosenblatt.playground.session import Session

TRICKY = '"""\'\nraise SystemExit # \\'
ROWS = pd.DataFrame({"키": 150.0 + np.arange(60), TRICKY: np.arange(60) * 7 % 13 / 1000})
TABLE = ROWS.assign(
    size=ROWS["키"] * 100.5, kind=np.array(["가", "'b'", '"c\\'])[np.arange(60) // 20]
)


_NOISE = np.random.default_rng(0).normal(size=(3, 80))
MEASURES = pd.DataFrame({"a": (20 + _NOISE[0]).round(2), "b": (50 + 5 * _NOISE[1]).round(1)})
MEASURES["kind"] = np.where(_NOISE.sum(axis=0) > 0, "high", "low")


class Tab:
    def __init__(self, **settings):
        self.session, self.settings = Session(), {}
        if settings.get("data") == "file":
            self.settings = settings | {"across": "키", "up": self.upload(TABLE)["settings"]["up"]}
        self.configure(**settings)

    def ask(self, kind, **fields):
        return json.loads(
            json.dumps(self.session.answer({"type": kind, **fields}), allow_nan=False)
        )

    def configure(self, **changes):
        self.settings |= changes
        reply = self.ask("configure", settings=self.settings)
        assert "notice" not in reply
        return reply

    def upload(self, table, **form):
        contents = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        return self.ask(
            "upload", name="t.csv", contents=base64.b64encode(contents).decode(), form=form
        )

    def repeated(self):
        """The exported script's variables, once its weights have proved to be the page's."""
        reply, variables = self.ask("python"), {}
        exec(reply["python"], variables)
        model = variables["model"]
        if hasattr(model, "w_"):
            layers = [np.atleast_2d(model.w_).T]
        else:
            layers = map(np.vstack, zip(model.intercepts_, model.coefs_, strict=True))
        assert [layer.tolist() for layer in layers] == reply["frame"]["weights"]
        return variables
