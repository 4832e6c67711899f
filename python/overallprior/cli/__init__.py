"""The ``overallprior`` command."""

import gc
import os
import sys
from collections.abc import Sequence

from .arguments import build_parser
from .output import printable


def run() -> int:
    """Run `main` as a whole process, which need not search imported modules for garbage."""
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status: 2 for bad input, 1 for a failed validation."""
    arguments = build_parser().parse_args(argv)
    from . import commands

    try:
        status = (
            commands.fit(arguments) if arguments.command == "fit" else commands.validate(arguments)
        )
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except (ValueError, MemoryError) as error:
        return _fail(str(error) or "out of memory")
    return status


def _fail(message: str) -> int:
    print(f"overallprior: {printable(message.strip())}", file=sys.stderr)
    return 2
