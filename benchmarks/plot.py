"""Draws accuracy against speed from the files that `benchmarks.speed --json` writes."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, default=Path("docs/speed.png"))
    options = parser.parse_args()
    figure, panels = plt.subplots(1, len(options.results), figsize=(5 * len(options.results), 3.8), squeeze=False)
    for panel, path in zip(panels[0], options.results, strict=True):
        systems = {name: row for name, row in json.loads(path.read_text()).items() if "two cores" not in name}
        for name, row in systems.items():
            point = row["words/s"] / 1000, row["LAS"]
            panel.scatter(*point, color="gray" if name.startswith(("spaCy", "UDPipe")) else "tab:blue")
            panel.annotate(name, point, xytext=(6, -3), textcoords="offset points")
        panel.margins(0.25)
        panel.set(title=path.stem, xlabel="thousand words a second, one core", ylabel="test LAS", xlim=(0, None))
    figure.tight_layout()
    figure.savefig(options.output, dpi=100)


if __name__ == "__main__":
    main()
