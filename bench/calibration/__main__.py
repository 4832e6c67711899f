"""Treat full tables as populations, sample from them, and print each method's scores.

With no files, the populations are simulated laws and standard-library text, and tables drawn
from the Dirichlet model are scored too.
"""

import argparse
import dataclasses
import math
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from calibration import model, populations, study

MODEL_SHAPES = [(20, 50), (1000, 100), (1000, 3000), (20_000, 1000)]
COVERAGES = ["unseen coverage", "top coverage", "entropy coverage"]
CELL_COLUMNS = [
    "log loss",
    *(f"{name} {what}" for name in ("unseen", "top") for what in ("error", "coverage", "width")),
]
ENTROPY_COLUMNS = [
    f"entropy {what}" for what in ("error", "coverage", "width", "width/log m", "score")
]


def show(title, frame):
    frame = frame.dropna(how="all").reset_index()
    print(f"\n{title}\n\n| {' | '.join(frame.columns)} |\n{'|---' * frame.shape[1]}|")
    for row in frame.itertuples(index=False):
        print(f"| {' | '.join(map(cell, row))} |")


def cell(value):
    if not isinstance(value, float):
        return str(value)
    return "" if math.isnan(value) else f"{value:.3f}"


def report(scores):
    by_method = scores.groupby("method", sort=False).mean(numeric_only=True)
    show("Cells; errors and widths of the top ten are relative", by_method[CELL_COLUMNS])
    show("Entropy, in nats", by_method[ENTROPY_COLUMNS])

    for group in ("population", "size", "alarm raised"):
        show(f"auto, by {group}", auto_by(scores, group))


def auto_by(scores, group):
    auto, peer = (
        scores[scores["method"] == name].reset_index() for name in ("auto", "Good-Turing")
    )
    auto["log loss above Good-Turing"] = auto["log loss"] - peer["log loss"]
    auto["alarm raised"] = auto["alarm"].map({0: "no", 1: "yes"})
    columns = ["heavy", "alarm", *COVERAGES, "entropy width", "log loss above Good-Turing"]
    return auto.groupby(group, sort=False)[columns].mean()


def main():
    parser = argparse.ArgumentParser(prog="python bench/calibration", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="tables that read_counts can read")
    parser.add_argument("--cells", type=float, help="m, for files that list only what was seen")
    parser.add_argument("--built-in", action="store_true", help="add the built-in populations")
    parser.add_argument("--infinite", action="store_true", help="fit every table with m=inf")
    parser.add_argument("--repeats", type=int, default=40, help="samples of each size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, help="a CSV file for every sample's scores")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error(f"--repeats must be at least 1, not {options.repeats}")

    try:
        chosen = [p for path in options.files for p in populations.from_file(path, options.cells)]
    except (OSError, ValueError) as error:
        parser.error(str(error))
    built_in = options.built_in or not options.files
    if built_in:
        chosen += populations.standard_library() + populations.simulated()
    if options.infinite:
        chosen = [dataclasses.replace(population, m=math.inf) for population in chosen]

    rng = np.random.default_rng(options.seed)
    scores = study.run(chosen, options.repeats, rng)
    if options.output:
        scores.to_csv(options.output, index=False)
    print(f"Means over {len(chosen)} populations, 3 sizes and {options.repeats} samples of each")
    report(scores)
    if built_in and not options.infinite:
        drawn = model.run(MODEL_SHAPES, 25 * options.repeats, rng)
        columns = ["heavy", "alarm", *COVERAGES]
        show("auto, on tables from the Dirichlet model", drawn.groupby(["m", "n"])[columns].mean())


if __name__ == "__main__":
    main()
