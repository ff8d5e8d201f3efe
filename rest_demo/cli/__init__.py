"""The `rest-demo` command. A subcommand imports any library but numpy only when it runs."""

import argparse
import errno
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from rest_demo.base import process
from rest_demo.base.errors import UserError
from rest_demo.cli.terminal import discard_output, note, printable

# Each is a module here. `main` imports them, so that a Ctrl-C during the imports ends quietly.
_COMMANDS = (
    *("serve", "record", "export", "generate", "bench"),
    *("datastore", "check", "grade", "workload", "estimate"),
)


class _Parser(argparse.ArgumentParser):
    """Its subcommands' parsers are of this class too."""

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # the message quotes the arguments


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rest-demo", description="Watch retrieval-based speculative decoding work."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in _COMMANDS:
        import_module(f"{__name__}.{command}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    process.before_torch()
    args = None
    try:
        args = _parser().parse_args(argv)
        status = args.run(args) or 0
        print(end="", flush=True)  # so that a failure to write is caught here
        return status
    except KeyboardInterrupt:
        return 130
    except UserError as error:
        return _fail(str(error))
    except BrokenPipeError:
        discard_output(sys.stdout)
        discard_output(sys.stderr)
        # The reader, such as `head`, has seen enough. But a benchmark's work is then unfinished.
        return 2 if args and args.command == "bench" else 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        discard_output(sys.stdout)
        return _fail(f"Cannot write {error.filename or 'the output'}: {error.strerror}.")


def _fail(message: str) -> int:
    try:
        note(f"rest-demo: {message}")
    except OSError:
        discard_output(sys.stderr)
    return 2
