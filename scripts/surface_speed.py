"""Time surface inspection against PatchCore in ONNX Runtime. Needs the `deep` extra.

    python -m scripts.surface_speed FOLDER

PatchCore's models, taught on the castings, are exported to the folder unless they are there.
"""

import argparse
import functools
import time
from pathlib import Path

import cv2
import numpy as np
import onnxruntime

import fastseg
from benchmarks.products import product
from scripts.pages import publish, table

BACKBONES = {"Wide ResNet-50": "wide_resnet50_2.tv_in1k", "ResNet-18": "resnet18.a1_in1k"}


def milliseconds(function, frames):
    function(frames[0])
    times = []
    for frame in frames:
        start = time.perf_counter()
        function(frame)
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def patchcore_ms(path, backbone, castings):
    """The network and the search alone, on one thread. Shrinking the frame isn't counted."""
    if not path.exists():
        from benchmarks.patchcore import PatchCore

        PatchCore(castings.taught, backbone).export(castings.taught[0], path)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    small = (cv2.resize(frame, (256, 256), interpolation=cv2.INTER_AREA) for frame in castings.good)
    batches = [np.float32(frame / 128 - 1).transpose(2, 0, 1)[None].copy() for frame in small]
    return milliseconds(lambda batch: session.run(None, {"x": batch}), batches[:20])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, castings = parser.parse_args().folder, product("castings")
    folder.mkdir(parents=True, exist_ok=True)
    peers = [patchcore_ms(folder / f"{name}.onnx", name, castings) for name in BACKBONES.values()]
    rows, inspectors = [], []
    for each in castings, product("toothbrushes"), product("tablets"):
        fit = functools.partial(fastseg.fit_surface_inspector, workers=1)
        teaching = milliseconds(fit, [each.taught])
        inspectors.append(inspector := fit(each.taught))
        own = milliseconds(functools.partial(inspector.inspect, workers=1), each.good)
        leads = (f"{peer:.0f} ms, {peer / own:.1f}×" for peer in peers)
        rows.append(
            [
                f"{each.name}: {inspector.describe().split(',')[0]}",
                f"{teaching / 1e3:.2f} s",
                f"{own:.1f} ms",
                *leads,
            ]
        )
    text = table(["512×512, one thread", "Teaching", "Inspecting", *BACKBONES], rows)
    frames = [np.tile(castings.good[0], (6, 8, 1))[:3000, :4000].copy()] * 9
    one, two = (
        milliseconds(functools.partial(inspectors[0].inspect, workers=n), frames) for n in (1, 2)
    )
    large = f"12 MP takes {one:.0f} ms on one thread and {two:.0f} ms on two: {one / two:.2f}×."
    publish("docs/speed.md", "surfaces", f"{text}\n\n{large}")


if __name__ == "__main__":
    main()
