"""What the commands print, and their exit statuses."""

import sys

PASS, REJECT, ERROR = range(3)


def one_line(text: object) -> str:
    """Escape what a file name could otherwise do to a terminal or a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(text))


def describe(error: object) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    expected = not isinstance(error, Exception) or isinstance(error, OSError | ValueError | Warning)
    return str(error) if expected else f"{type(error).__name__}: {error}"


def complain(error: object, level: str = "error") -> None:
    print(f"fastseg: {level}: {one_line(describe(error))}", file=sys.stderr)
