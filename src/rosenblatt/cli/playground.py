"""`rosenblatt playground`: serve the page until Ctrl-C."""

import threading
import webbrowser
from argparse import Namespace

from rosenblatt.cli.output import say
from rosenblatt.playground.presets import find_preset
from rosenblatt.playground.server import listen, serve
from rosenblatt.playground.session import warm_up


def run(options: Namespace) -> None:
    if options.preset is not None:
        find_preset(options.preset)

    def announce(address: str) -> None:
        address += f"#preset={options.preset}" if options.preset else ""
        print(address, flush=True)
        say("The playground is at that address, for this computer only. Ctrl-C stops it.")
        if not options.no_browser:  # a browser in a terminal would block the server
            threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    with listen(options.port) as listener:
        say("Starting the engine. The first time, it takes a while to compile.")
        warm_up()
        serve(listener, announce)
