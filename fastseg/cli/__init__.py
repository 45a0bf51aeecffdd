"""The `fastseg` command. It exits with 0 for pass, 1 for reject and 2 for error."""

import logging
import os
import sys
import warnings
from collections.abc import Sequence

from fastseg.cli.arguments import parser
from fastseg.cli.output import ERROR, complain
from fastseg.jit.compiler import log

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    options = parser().parse_args(arguments)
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
