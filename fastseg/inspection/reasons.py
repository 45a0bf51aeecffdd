"""Why a frame is rejected: codes that stay the same from release to release."""

from enum import StrEnum
from typing import Self


class DefectKind(StrEnum):
    """What is wrong at one place.

    Examples
    --------
    >>> DefectKind.TOO_DARK == "too dark"
    True
    """

    TOO_DARK = "too dark"
    TOO_LIGHT = "too light"
    OFF_COLOUR = "off colour"
    OFF_TONE = "off tone"
    OUT_OF_REGISTER = "out of register"
    BLURRED = "blurred"
    FAINT = "faint"
    SMEARED = "smeared"
    MISSING = "missing"
    EXTRA = "extra"
    DAMAGED = "damaged"
    STAINED = "stained"
    CRACKED = "cracked"
    OFF_SIZE = "off size"
    ANOMALOUS = "anomalous"

    __repr__ = str.__repr__


class Cause(StrEnum):
    """What is wrong with a frame or a product as a whole.

    Examples
    --------
    >>> Cause.NOT_FOUND == "not found"
    True
    """

    NOT_FOUND = "not found"
    BLANK = "blank"
    TURNED = "turned"
    SCALED = "scaled"
    TILTED = "tilted"
    CUT_OFF = "cut off"
    TOO_MANY = "too many"
    EXPOSURE = "exposure"
    NOT_ALIGNED = "not aligned"
    WRONG_PRODUCT = "wrong product"
    FLOOD = "flood"
    OVER_LIMIT = "over limit"
    CONTINUED = "continued"

    __repr__ = str.__repr__


class Reason(str):
    """A sentence for people, with a `code` for programs.

    Examples
    --------
    >>> reason = Reason(Cause.TURNED, "turned 31°, limit 3°")
    >>> reason, reason.code is Cause.TURNED
    ('turned 31°, limit 3°', True)
    """

    code: Cause | DefectKind

    def __new__(cls, code: Cause | DefectKind, text: str) -> Self:
        reason = super().__new__(cls, text)
        reason.code = code
        return reason

    def __getnewargs__(self) -> tuple[Cause | DefectKind, str]:  # type: ignore[override]
        return self.code, str(self)
