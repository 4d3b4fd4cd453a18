"""A tab's runs, past and present, so that every change can be undone."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count

from rosenblatt.playground.run import Place, Run
from rosenblatt.playground.settings import PageSettings
from rosenblatt.playground.uploads import Upload

_MOST_STEPS = 500
_NUMBERS = count()


@dataclass
class Moment:
    run: Run
    upload: Upload | None
    selected: Place
    number: int = field(default_factory=_NUMBERS.__next__)  # by which the page keeps its curves

    @classmethod
    def starting(cls, run: Run, upload: Upload | None) -> "Moment":
        return cls(run, upload, Place(len(run.weights()) - 1, 1, 0))

    def fork(self) -> "Moment":
        return Moment(self.run.copy(), self.upload, self.selected)


class Timeline:
    def __init__(self, first: Moment) -> None:
        self.now = first
        self.past: deque[Moment] = deque(maxlen=_MOST_STEPS)
        self.future: deque[Moment] = deque()

    def advance(self, moment: Moment) -> None:
        self.past.append(self.now)
        self.future.clear()
        self.now = moment

    def move(self, is_back: bool) -> None:
        source, store = (self.past, self.future) if is_back else (self.future, self.past)
        if source:
            store.append(self.now)
            self.now = source.pop()

    def latest_with(self, settings: PageSettings) -> Moment | None:
        moments = (self.now, *reversed(self.future), *reversed(self.past))
        return next((each for each in moments if each.run.settings == settings), None)
