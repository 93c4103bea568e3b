"""The `wavelake` command."""

import signal
import sys

from wavelake import _native


def main() -> int:
    # The command handles Ctrl-C itself. A shell may have asked to ignore it, and that stays.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["wavelake", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
