"""One tab's state. Every request has one reply, and nothing trains between requests."""

import base64
from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.playground.datasets import make_data
from rosenblatt.playground.frames import Painter
from rosenblatt.playground.presets import PRESETS
from rosenblatt.playground.rule import explain_update
from rosenblatt.playground.run import Place, Run
from rosenblatt.playground.settings import PageSettings
from rosenblatt.playground.takeaway import model_file, python_script
from rosenblatt.playground.uploads import MOST_BYTES, Upload

Message = dict[str, Any]

_TRAINING_SECONDS = 0.008  # of each frame


class Session:
    def __init__(self) -> None:
        self._upload: Upload | None = None
        self._is_scene_sent = False
        self._adopt(Run(PageSettings(), make_data(PageSettings())))

    def greeting(self) -> Message:
        presets = [
            {"name": name, "title": title, "story": story, "settings": settings.texts()}
            for name, (title, story, settings) in PRESETS.items()
        ]
        return {
            "presets": presets,
            "defaults": PageSettings().texts(),
            "activations": list(ACTIVATIONS),
            "mostBytes": MOST_BYTES,
        }

    def answer(self, request: Any) -> Message:
        """The reply to a request. One that is refused changes nothing, and the reply says why."""
        with np.errstate(all="ignore"):  # a diverging run overflows, and says so itself
            try:
                reply = self._obey(request)
            except (ValueError, MemoryError) as error:
                reply = {"notice": str(error)}
            if not self._is_scene_sent:
                reply["scene"], self._is_scene_sent = self._painter.scene(), True
            upload = self._upload
            if "notice" in reply or request["type"] in ("configure", "upload"):
                reply["settings"] = self._run.settings.texts()
                reply["file"] = upload and {"columns": upload.columns, "numeric": upload.numeric}
            frame = self._painter.frame()
            frame |= {"selected": self._selected, "rule": explain_update(self._run, self._selected)}
        return reply | {"frame": frame}

    def _obey(self, request: Any) -> Message:
        match request:
            case {"type": "configure", "settings": dict(texts)}:
                return self._configure(PageSettings.read(texts), self._upload)
            case {
                "type": "upload",
                "name": str(name),
                "contents": str(text),
                "settings": dict(texts),
            }:
                upload = Upload(name[:200], base64.b64decode(text))
                return self._configure(replace(PageSettings.read(texts), data="file"), upload)
            case {"type": "reset"}:
                self._adopt(Run(self._run.settings, self._run.data))
            case {"type": "play", "epochs": int(epochs)}:
                self._run.play(epochs, _TRAINING_SECONDS)
            case {"type": "row" | "epoch" as stride}:
                self._run.step(is_one_row=stride == "row")
            case {"type": "select", "place": [int(), int(), int()] as place}:
                self._selected = self._run.check(Place(*place))
            case {"type": "edit", "place": [int(), int(), int()] as place, "value": str(text)}:
                self._run.edit(Place(*place), float(text))
            case {"type": "python"}:
                return {"python": python_script(self._run)}
            case {"type": "model"}:
                return {"model": base64.b64encode(model_file(self._run)).decode()}
            case _:
                raise ValueError("The playground does not understand that request.")
        return {}

    def _configure(self, settings: PageSettings, upload: Upload | None) -> Message:
        run = self._run
        reply: Message = {}
        if upload is self._upload and settings.starts_like(run.settings) and not run.has_diverged:
            run.adjust(settings)
            return reply
        if settings.data == "file" and not upload:
            settings = replace(settings, data=PageSettings().data)
            reply["notice"] = "An address cannot hold a file. Choose it again, under Data."
        if settings.data == "file" and upload:
            settings = upload.with_columns(settings)
            data = upload.data(settings)
        else:
            data = make_data(settings)
        if data.classes is None and settings.model == "perceptron":
            settings = replace(settings, model="logistic")
            reply["notice"] = "A perceptron answers only with classes, so this is a linear unit."
        self._adopt(Run(settings, data))
        self._upload = upload
        return reply

    def _adopt(self, run: Run) -> None:
        self._run, self._painter, self._is_scene_sent = run, Painter(run), False
        self._selected = Place(len(run.weights()) - 1, 1, 0)


def warm_up() -> None:
    """Compile or load every kernel now, so that no click has to wait."""
    session = Session()
    for model in ("mlp", "perceptron"):
        session.answer({"type": "configure", "settings": {"model": model}})
        session.answer({"type": "row"})
