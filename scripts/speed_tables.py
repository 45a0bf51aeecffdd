"""Print the full grid of speeds, from a run on one thread and a run on all, and update the docs.

python -m scripts.speed_tables one.json all.json
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

from scripts.pages import publish, table

HEADLINES = [
    ("`PrintInspector.inspect`", "1 MB RGB"),
    ("`PartInspector.inspect`", "0.5 MP RGB"),
    ("`PartInspector.inspect`", "0.5 MP, moved and flawed"),
    ("`Locator.locate`", "box label"),
    ("`classify`", "1 MB RGB"),
    ("`segment(image, 5)`", "1 MP RGB"),
    ("`segment(image, 5)`", "79×81 RGB"),
    ("`fit_print_inspector`, five sheets", "1 MB RGB"),
    ("`read_image`", "1 MB jpg"),
]
USUAL = "1 MB RGB", "1 MP RGB", "0.5 MP RGB", "1.3 MP grey", "512×512 grey", "1 MP grey", "1 MB png"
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

    def rows(keys):
        extras = (
            (f"{every[key]['peak'] / 1e6:.2f}", ms(every[key]["medians"]["copy"])) for key in keys
        )
        cells = ([*row(key), *extra] for key, extra in zip(keys, extras, strict=True))
        return table([*header, "Peak MB", "Copy, ms"], cells)

    def usual(job):
        """A job's row for its commonest input. Without such an input, all its rows."""
        keys = [(job, name) for name in USUAL if (job, name) in every]
        own = [key for key in every if key[0] == job]
        return [key for key in own if key in keys[:1] or key in HEADLINES or not keys]

    def is_loss(key):
        return any(
            ratio < 1 and not name.startswith("our")
            for run in (one, every)
            for name, ratio in peers(run[key])
        )

    shown = [key for job in dict.fromkeys(job for job, _ in every) for key in usual(job)]
    print(rows(list(every)), end="\n\n")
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
    publish("docs/speed.md", "speed", rows(shown))
    publish("docs/speed.md", "losses", rows([k for k in every if is_loss(k) and k not in shown]))
    publish(
        "docs/speed.md",
        "slower",
        table(["Job", "Input", "Peer", "1 thread", f"{threads} threads"], slower),
    )
    publish("README.md", "speed", table(header, map(row, HEADLINES)))
    for commands in (info["commands"] for info in infos[1] if "commands" in info):
        lines = [[f"`{name}`", *(f"{s:.2f}" for s in times)] for name, times in commands.items()]
        publish(
            "docs/speed.md",
            "commands",
            table(["Command", "Empty cache, s", "Afterwards, s"], lines),
        )


if __name__ == "__main__":
    main()
