"""Writes saved results into docs/speed.md and draws the README's chart: `python -m benchmarks.report RESULTS`."""

import json
import re
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from benchmarks.__main__ import HEADING, PAGE, table_line

HEADLINES = {
    "gam": ("gam, four default smooths, GCV, 330 × 4", "gam, four default smooths, GCV, 50,000 × 4"),
    "earth": ("earth, degree 2, 330 × 9", "earth, degree 2, 50,000 × 10"),
    "nnet": ("nnet, 9-3-1 with skip layer, 330 rows", "nnet, 20-10-1, 20,000 rows"),
    "ppr": ("ppr, 3 of 5 terms, 330 × 9", "ppr, 3 terms, 30,000 × 10"),
    "rpart": ("rpart, 10 folds, 330 × 9", "rpart, anova, 50,000 × 20"),
    "randomForest": (
        "randomForest, seeded, 500 trees, 330 × 9",
        "randomForest, seeded, regression, 50 trees, 10,000 × 20",
    ),
}


def draw_chart(ratios: dict[str, float]) -> None:
    _, ax = plt.subplots(figsize=(7, 3.4), layout="constrained")
    for size, (label, colour) in enumerate([("330 rows", "#9ecae1"), ("10,000 to 50,000 rows", "#2171b5")]):
        values = [ratios[names[size]] for names in HEADLINES.values()]
        bars = ax.barh([i + 0.4 * size - 0.2 for i in range(len(values))], values, 0.38, color=colour, label=label)
        ax.bar_label(bars, [f"{value:.{int(value < 10)}f}×" for value in values], padding=3, fontsize=9)
    ax.set_yticks(range(len(HEADLINES)), HEADLINES)
    ax.set(xlabel="Times as fast as R, for the same result", xmargin=0.08)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, loc="lower right")
    plt.savefig(PAGE.with_suffix(".png"), dpi=110)


if __name__ == "__main__":
    saved = map(json.loads, Path(sys.argv[1]).read_text(encoding="utf-8").splitlines())
    # A row that was measured again replaces the earlier one.
    latest = list({result["name"]: result for result in saved}.values())
    table = "\n".join([HEADING, *map(table_line, latest), ""])
    text = re.sub(r"(?s)(?<=## Measurements\n\n).*", lambda _: table, PAGE.read_text(encoding="utf-8"))
    PAGE.write_text(text, encoding="utf-8")
    draw_chart({result["name"]: result["ratio"] for result in latest})
