"""A Matplotlib backend whose `pyplot.show()` saves each picture, where a desktop opens a window."""

import itertools

from matplotlib import pyplot
from matplotlib.backend_bases import FigureManagerBase
from matplotlib.backends.backend_agg import FigureCanvasAgg

_numbers = itertools.count()


class FigureManager(FigureManagerBase):
    @classmethod
    def pyplot_show(cls, *, block=None):
        for figure in map(pyplot.figure, pyplot.get_fignums()):
            figure.savefig(f"{next(_numbers)}.png", dpi=120)
            is_drawn = figure.axes and all(ax.has_data() for ax in figure.axes)
            print("[picture]" if is_drawn else "[empty axes]")
        pyplot.close("all")


class FigureCanvas(FigureCanvasAgg):
    manager_class = FigureManager
