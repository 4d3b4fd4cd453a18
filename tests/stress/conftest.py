import faulthandler
import sys

import pytest
from stressing import ROUNDS


@pytest.fixture(autouse=True)
def _no_hangs():
    """A hang in compiled code ignores signals, so it takes a watchdog thread to end it."""
    faulthandler.dump_traceback_later(900 + ROUNDS, exit=True, file=sys.__stderr__)
    yield
    faulthandler.cancel_dump_traceback_later()
