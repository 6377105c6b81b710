"""Writes saved results into docs/speed.md and draws the README's chart: `python -m benchmarks.report RESULTS`."""

import itertools
import json
import re
import sys
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

from benchmarks.__main__ import HEADING, duration, table_line

DOCS = Path(__file__).parents[1] / "docs"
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


def scaling_table(results: list[dict[str, Any]]) -> str:
    lines = ["| Workload | rflex | Growth | R | Ratio | Peak MB, rflex / R |", "|---|---|---|---|---|---|"]
    for _, sizes in itertools.groupby(results, lambda result: result["name"].partition(",")[0]):
        before = None
        for result in sizes:
            seconds = result["rflex"]["seconds"]
            cells = [
                result["name"],
                duration(seconds),
                f"{seconds / before:.1f}×" if before else "",
                duration(result["peers"]["R"]["seconds"]),
                f"{result['ratio']:.1f}×",
                f"{result['rflex']['megabytes']:.0f} / {result['r_megabytes']:.0f}",
            ]
            lines.append(f"| {' | '.join(cells)} |")
            before = seconds
    return "\n".join(lines)


def tables(results: list[dict[str, Any]]) -> str:
    sections = []
    for group in dict.fromkeys(result["group"] for result in results):
        rows = [result for result in results if result["group"] == group]
        table = scaling_table(rows) if group == "scaling" else "\n".join([HEADING, *map(table_line, rows)])
        sections.append(f"### `python -m benchmarks {group}`\n\n{table}\n")
    return "\n".join(sections)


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
    plt.savefig(DOCS / "speed.png", dpi=110)


if __name__ == "__main__":
    saved = map(json.loads, Path(sys.argv[1]).read_text(encoding="utf-8").splitlines())
    # A row that was measured again replaces the earlier one.
    latest = list({(result["group"], result["name"]): result for result in saved}.values())
    page = DOCS / "speed.md"
    text = re.sub(r"(?s)(?<=## Measurements\n\n).*", lambda _: tables(latest), page.read_text(encoding="utf-8"))
    page.write_text(text, encoding="utf-8")
    draw_chart({result["name"]: result["ratio"] for result in latest})
