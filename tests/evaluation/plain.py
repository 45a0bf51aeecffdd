"""An inspector whose every score is known beforehand, for testing what is built on inspectors."""

from dataclasses import dataclass

import numpy as np

from fastseg import Cause, Defect, DefectKind, Inspector, Reason
from fastseg.inspection.report import verdict

SHAPE = 40, 60


@dataclass(frozen=True, eq=False, repr=False)
class PlainInspector(Inspector, kind="plain-inspector"):
    """The score is the brightest level over `limit`. A black frame can't be judged."""

    limit: float = 100.0
    channels = 1
    good_image = np.ones((*SHAPE, 1), np.uint8)
    region = np.ones(SHAPE, bool)

    def _learnt(self):
        return [f"limit {self.limit:g}"]

    def _judge(self, view, pose, heat_map):
        heat = (view.frame[..., 0] * (self.sensitivity / self.limit)).astype(np.float32)
        y, x = divmod(int(heat.argmax()), heat.shape[1])
        score = float(heat[y, x])
        defects = [Defect((y, x, y + 1, x + 1), (y, x), 1, DefectKind.TOO_LIGHT, score)]
        failures = [] if score else [Reason(Cause.BLANK, "the frame is blank")]
        return verdict(score, defects * (score > 1), failures, heat_map=heat if heat_map else None)

    def _widened(self, view, pose):
        limit = max(self.limit, 1.01 * self.sensitivity * int(view.frame.max()))
        return {"limit": limit}, [f"the limit, to {limit:g}"]


def frame(level, at=(10, 20)):
    image = np.zeros(SHAPE, np.uint8)
    image[at] = level
    return image
