"""The command line."""

import signal
import sys

from ._engine import command_line


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return command_line(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
