"""The command's entry point. It takes over Ctrl-C before the slow imports begin."""

import atexit
import gc
import os
import signal
import sys


def _stop_at_once(*_: object) -> None:
    """Every write survives a kill, while an exception can hang in a library or print a trace."""
    if sys.stderr.isatty():
        os.write(2, b"\x1b[?25h\n")  # a progress bar hides the cursor
    os._exit(130)


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop_at_once)
    # Imports and rows make many objects and few cycles, so looking for cycles is mostly waste.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)  # the last look would go over everything that was imported
    if sys.argv[1:2] == ["hook"] and {"--setup", "--help", "-h"}.isdisjoint(sys.argv):
        from forge_assets.memory import hook  # an agent waits, and the command tree is slow to load

        hook.main(sys.argv[2:])
        return
    from forge_assets import cli

    cli.main()


if __name__ == "__main__":
    main()
