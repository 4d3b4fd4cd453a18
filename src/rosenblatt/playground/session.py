"""One tab's state. Every request has one reply, and nothing trains between requests."""

import base64
from dataclasses import replace
from typing import Any

import numpy as np

from rosenblatt.engine.activations import ACTIVATIONS
from rosenblatt.playground.addresses import read_address
from rosenblatt.playground.columns import file_data, with_columns
from rosenblatt.playground.datasets import make_data
from rosenblatt.playground.frames import Painter
from rosenblatt.playground.presets import PRESETS
from rosenblatt.playground.reading import QuestionError, in_page_words
from rosenblatt.playground.rule import explain_update
from rosenblatt.playground.run import Place, Run
from rosenblatt.playground.settings import PageSettings
from rosenblatt.playground.takeaway import model_file, python_script
from rosenblatt.playground.timeline import Moment, Timeline
from rosenblatt.playground.uploads import MOST_BYTES, Upload

Message = dict[str, Any]

_TRAINING_SECONDS = 0.008  # of each frame


class Session:
    def __init__(self) -> None:
        run = Run(PageSettings(), make_data(PageSettings()))
        self._timeline, self._painter = Timeline(Moment.starting(run, None)), Painter(run)
        self._shown: Moment | None = None
        self._typed_into: Place | None = None  # by the last request

    @property
    def _now(self) -> Moment:
        return self._timeline.now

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
            except QuestionError as error:
                reply = {"question": {"text": in_page_words(str(error)), "options": error.options}}
            except (ValueError, MemoryError) as error:
                reply = {"notice": in_page_words(str(error))}
            if not self._shown:  # the run that a session is born with was never seen
                self._timeline.past.clear()
            return reply | self._news(request, reply)

    def _news(self, request: Any, reply: Message) -> Message:
        """The frame, and whatever else the page does not have yet."""
        now, shown, news = self._now, self._shown, dict[str, Any]()
        if now is not shown:
            self._painter, self._shown = Painter(now.run), now
        if not shown or now.run.data is not shown.run.data:
            news["scene"] = self._painter.scene()
        if now is not shown or "notice" in reply or "settings" in request:
            news |= {
                "settings": now.run.settings.texts(),
                "file": now.upload and now.upload.summary(),
            }
        frame = self._painter.frame() | {
            "moment": now.number,
            "selected": now.selected,
            "rule": explain_update(now.run, now.selected),
            "canUndo": bool(self._timeline.past),
            "canRedo": bool(self._timeline.future),
        }
        return news | {"frame": frame}

    def _obey(self, request: Any) -> Message:
        now, typed_into, self._typed_into = self._now, self._typed_into, None
        match request:
            case {"type": "configure", "settings": dict(texts)}:
                return self._configure(PageSettings.read(texts))
            case {"type": "start" | "revisit" as kind, "settings": dict(texts)}:
                return self._go_to(texts, resumes=kind == "revisit")
            case {"type": "upload", "name": str(name), "contents": str(text), "form": dict(form)}:
                return self._open(Upload(name[:200], base64.b64decode(text), form))
            case {"type": "reread", "form": dict(form)} if now.upload:
                return self._open(Upload(now.upload.name, now.upload.contents, form))
            case {"type": "undo" | "redo" as way}:
                self._timeline.move(is_back=way == "undo")
            case {"type": "reset"}:
                if now.run.log or now.run.has_diverged:
                    return self._start(now.run.settings, now.upload)
            case {"type": "play", "epochs": int(epochs)}:
                now.run.play(epochs, _TRAINING_SECONDS)
            case {"type": "row" | "epoch" as stride}:
                now.run.step(is_one_row=stride == "row")
            case {"type": "select", "place": [int(), int(), int()] as place}:
                now.selected = now.run.check(Place(*place))
            case {"type": "edit", "place": [int(), int(), int()] as place, "value": str(text)}:
                self._edit(Place(*place), float(text), typed_into)
            case {"type": "python"}:
                return {"python": python_script(now.run)}
            case {"type": "model"}:
                return {"model": base64.b64encode(model_file(now.run)).decode()}
            case _:
                raise ValueError("The playground does not understand that request.")
        return {}

    def _edit(self, place: Place, value: float, typed_into: Place | None) -> None:
        """The keystrokes of one number are one step to undo."""
        moment = self._now if place == typed_into else self._now.fork()
        moment.run.edit(place, value)
        if moment is not self._now:
            self._timeline.advance(moment)
        self._typed_into = place

    def _configure(self, settings: PageSettings) -> Message:
        run = self._now.run
        if not settings.starts_like(run.settings) or run.has_diverged:
            return self._start(settings, self._now.upload)
        if settings != run.settings:
            self._timeline.advance(self._now.fork())
            self._now.run.adjust(settings)
        return {}

    def _go_to(self, address: dict[str, Any], resumes: bool) -> Message:
        settings, faults = read_address(address)
        if resumes and (moment := self._timeline.latest_with(settings)):
            if moment is not self._now:
                self._timeline.advance(replace(moment, run=moment.run.copy()))
            return {}
        reply = self._start(settings, self._now.upload)
        faults += reply.values()
        return {"notice": " ".join(faults)} if faults else {}

    def _open(self, upload: Upload) -> Message:
        settings, last = replace(self._now.run.settings, data="file"), self._now.upload
        if last and last.columns != upload.columns:  # a name that two files share may be chance
            settings = replace(settings, target="")
        return self._start(with_columns(upload, settings), upload)

    def _start(self, settings: PageSettings, upload: Upload | None) -> Message:
        reply: Message = {}
        if settings.data == "file" and not upload:
            settings = replace(settings, data=PageSettings().data)
            reply["notice"] = "An address cannot hold a file. Choose it again, under Data."
        if settings.data == "file" and upload:
            if self._now.run.settings.data != "file":  # a preset has forgotten the columns
                settings = with_columns(upload, settings)
            data = file_data(upload, settings)
        else:
            data = make_data(settings)
        if data.classes is None and settings.model == "perceptron":
            settings = replace(settings, model="logistic")
            reply["notice"] = "A perceptron answers only with classes, so this is a linear unit."
        self._timeline.advance(Moment.starting(Run(settings, data), upload))
        return reply


def warm_up() -> None:
    """Compile or load every kernel now, so that no click has to wait."""
    session = Session()
    for model in ("mlp", "perceptron"):
        session.answer({"type": "configure", "settings": {"model": model}})
        session.answer({"type": "row"})
