"""Look at sparse matrices, convert them, multiply them and time that; or accelerate a script."""

from __future__ import annotations

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

import sprat
from sprat.cli import _bench, _convert, _info, _matmul, _run, _spy
from sprat.cli._files import add_reading_options, in_flags

__all__ = ["main"]

_COMMANDS = {"info": _info, "convert": _convert, "spy": _spy, "matmul": _matmul, "bench": _bench}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}; see {self.prog} --help\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `sprat` command, and return its exit status."""
    parser = _Parser(prog="sprat", description=__doc__)
    parser.add_argument("--version", action="version", version=f"sprat {sprat.__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument(
            "--threads", type=int, metavar="N", help="by default, one for each CPU"
        )
        add_reading_options(command)
    _run.add_arguments(commands.add_parser("run", help=_run.__doc__, description=_run.__doc__))
    options = parser.parse_args(argv)
    if options.command == "run":
        if problem := _run.problem_with(options):
            _say(problem)
            return 1
        if argv is None:  # otherwise the process is the caller's
            _run.restart_with_quiet_blas()
        _run.run(options)
        return 0
    if options.command is None:
        parser.print_help(sys.stderr)
        return 2

    try:
        if options.threads is not None:
            sprat.set_num_threads(options.threads)
        with warnings.catch_warnings():
            warnings.filterwarnings("always", "load: ")
            warnings.showwarning = lambda message, *_, **__: _say(f"note: {in_flags(str(message))}")
            _COMMANDS[options.command].run(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would complain
        return 141
    except OSError as error:
        _say(f"{error.filename}: {error.strerror}" if error.filename else str(error))
        return 1
    except (ValueError, TypeError, IndexError, OverflowError, MemoryError) as error:
        _say(in_flags(str(error)) or "out of memory")
        return 1
    return 0


def _say(message: str) -> None:
    print("sprat:", *message.splitlines(), file=sys.stderr)
