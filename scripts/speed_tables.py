"""Regenerate the speed tables from a run on one thread and a run on all.

python -m scripts.speed_tables one.json all.json
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from scripts.pages import publish, table

HEADLINES = [
    ("`predict` at `scale=1`", "1 MB RGB"),
    ("`classify`", "1 MB RGB"),
    ("`Segmenter.predict`", "1 MP grey"),
    ("`segment(image, 5)`", "1 MP grey"),
    ("`segment(image, 5)`", "1 MP RGB"),
    ("`segment(image, 5)`", "79×81 RGB"),
    ("`fit_print_inspector`, five sheets", "1 MB RGB"),
    ("`PrintInspector.inspect`", "1 MB RGB"),
    ("`PartInspector.inspect`", "0.5 MP RGB"),
    ("`read_image`", "1 MB png"),
    ("`read_image`", "1 MB jpg"),
]
PACKAGES = "numba", "numpy", "halide", "opencv-python-headless", "scikit-learn", "faiss-cpu", "deap"


def ms(seconds):
    return f"{1e3 * seconds:.3g}" if seconds < 1 else f"{1e3 * seconds:.0f}"


def peers(info):
    """(name, our speed over theirs), fastest peer first."""
    medians = info["medians"]
    names = sorted(set(medians) - {"fastseg", "copy"}, key=medians.get)
    return [(name, medians[name] / medians["fastseg"]) for name in names]


def cells(info):
    return ms(info["medians"]["fastseg"]), "".join(f"{ratio:.2f}×" for _, ratio in peers(info)[:1])


def main():
    runs = [json.loads(Path(name).read_text()) for name in sys.argv[1:3]]
    infos = [[entry["extra_info"] for entry in run["benchmarks"]] for run in runs]
    one, every = ({(i["job"], i["input"]): i for i in run if "job" in i} for run in infos)
    threads = next(iter(every.values()))["threads"]

    def row(key):
        return [
            *key,
            "".join(name for name, _ in peers(one[key])[:1]),
            *cells(one[key]),
            *cells(every[key]),
        ]

    header = [
        "Job",
        "Input",
        "Fastest peer",
        "ms, 1 thread",
        "Speed-up",
        f"ms, {threads} threads",
        "Speed-up",
    ]
    rows = [
        [*row(key), f"{info['peak'] / 1e6:.2f}", ms(info["medians"]["copy"])]
        for key, info in every.items()
    ]
    slower = [
        [*key, name, f"{dict(peers(one[key]))[name]:.0f}×", f"{ratio:.0f}×"]
        for key, info in every.items()
        for name, ratio in peers(info)[1:]
    ]
    machine = runs[0]["machine_info"]
    versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    cpu, python = machine["cpu"], machine["python_version"]
    setting = f"{cpu['brand_raw']}, {cpu['count']} cores; Python {python}, {versions}."
    publish("docs/speed.md", "machine", setting)
    publish("docs/speed.md", "speed", table([*header, "Peak MB", "Copy, ms"], rows))
    publish(
        "docs/speed.md",
        "slower",
        table(["Job", "Input", "Peer", "1 thread", f"{threads} threads"], slower),
    )
    publish("README.md", "speed", table(header, map(row, HEADLINES)))
    for commands in (info["commands"] for info in infos[1] if "commands" in info):
        rows = [[f"`{name}`", *(f"{s:.2f}" for s in seconds)] for name, seconds in commands.items()]
        publish(
            "docs/speed.md", "commands", table(["Command", "Empty cache, s", "Afterwards, s"], rows)
        )


if __name__ == "__main__":
    main()
