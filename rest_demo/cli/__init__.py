"""The `rest-demo` command. Each subcommand imports its heavy libraries only when it runs."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from rest_demo import process
from rest_demo.cli import bench, check, datastore, generate, serve
from rest_demo.cli.terminal import printable
from rest_demo.errors import UserError


class _Parser(argparse.ArgumentParser):
    """Its subcommands' parsers are of this class too."""

    def error(self, message: str) -> NoReturn:
        super().error(printable(message))  # the message quotes the arguments


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="rest-demo", description="Watch retrieval-based speculative decoding work."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for command in (serve, generate, bench, datastore, check):
        command.register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    process.before_torch()
    try:
        args = _parser().parse_args(argv)
        return args.run(args) or 0
    except UserError as error:
        print(f"rest-demo: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
