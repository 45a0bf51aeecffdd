"""The `fastseg` command. It exits with 0 for pass, 1 for reject and 2 for error."""

import argparse
import io
import logging
import os
import sys
import warnings
from collections.abc import Sequence

import fastseg
from fastseg.cli import (
    accept,
    bench,
    classify,
    demo,
    evaluate,
    info,
    inspect,
    paint,
    samples,
    segment,
    teach,
    tune,
    warmup,
)
from fastseg.cli.arguments import Parser
from fastseg.cli.output import ERROR, complain
from fastseg.jit.compiler import log

_COMMANDS = (
    demo,
    samples,
    teach,
    inspect,
    evaluate,
    accept,
    classify,
    segment,
    tune,
    paint,
    bench,
    warmup,
    info,
)
_INTERRUPTED = 130


def parser() -> argparse.ArgumentParser:
    epilog = "Exit status: 0 for pass, 1 for reject, 2 for error."
    top = Parser(prog="fastseg", description=fastseg.__doc__, epilog=epilog)
    top.add_argument("--version", action="version", version=f"fastseg {fastseg.__version__}")
    commands = top.add_subparsers(required=True, metavar="COMMAND")
    for command in _COMMANDS:
        command.declare(commands)
    return top


def main(words: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):  # a name that the console lacks must cost no verdict
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    options = parser().parse_args(words)
    progress = logging.StreamHandler()
    progress.setFormatter(logging.Formatter("fastseg: %(message)s"))
    log.addHandler(progress)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")
            warnings.showwarning = lambda message, *_, **__: complain(message, "warning")
            return options.run(options)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as after `| head`: keep Python's last flush quiet too
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ERROR
    except Exception as error:  # a crash must not exit with 1, which means "reject"
        complain(error)
        return ERROR
    finally:
        log.removeHandler(progress)
        log.setLevel(logging.NOTSET)
