"""The command's entry point. It takes over Ctrl-C before the slow imports begin."""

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
    from forge_assets import cli

    cli.main()


if __name__ == "__main__":
    main()
