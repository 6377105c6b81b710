"""Time rflex beside R and its Python peers, and print the ratios.

    RSCRIPT=/path/to/Rscript python -m benchmarks [rpart earth ...] [--match TEXT] [--main]

Each file in rows/ has `LIBRARIES`, the R packages to attach, and `ROWS`, a list of `Row`.
"""

import argparse
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.measure import load, measure_python, measure_r

GROUPS = sorted(path.stem for path in (Path(__file__).parent / "rows").glob("*.py"))
PAGE = Path(__file__).parents[1] / "docs" / "speed.md"
HEADING = "| Workload | rflex | Peers | Ratio | Goal | Peak MB, rflex / R |\n|---|---|---|---|---|---|"


def in_own_process(group: str, position: int, contender: str, cpu: bool) -> dict[str, float]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(measure_python, group, position, contender, cpu).result()


def measure_row(group: str, position: int, cpu: bool, rounds: int) -> dict[str, Any]:
    row = load(group).ROWS[position]
    in_r = {"R": row.r} if isinstance(row.r, str) else row.r
    contenders = {name: partial(in_own_process, group, position, name, cpu) for name in ("rflex", *row.peers)}
    contenders |= {name: partial(measure_r, row, code, load(group).LIBRARIES, cpu) for name, code in in_r.items()}
    results = {}
    for name, measure in contenders.items():
        try:
            results[name] = measure()
        except ModuleNotFoundError as error:
            if name == "rflex":
                raise
            print(f"{name} is left out: {error}")
    for name in list(results) * (rounds - 1):
        if results[name]["seconds"] < 1:
            results[name]["seconds"] = min(results[name]["seconds"], contenders[name]()["seconds"])
    ours = results.pop("rflex")
    ratio = min(result["seconds"] for result in results.values()) / ours["seconds"] if results else None
    r_megabytes = results[next(iter(in_r))]["megabytes"] if in_r else None
    return {
        "name": row.name,
        "goal": row.goal,
        "ratio": ratio,
        "rflex": ours,
        "peers": results,
        "r_megabytes": r_megabytes,
    }


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def table_line(result: dict[str, Any]) -> str:
    ratio, r_megabytes = result["ratio"], result["r_megabytes"]
    cells = [
        result["name"],
        duration(result["rflex"]["seconds"]),
        ", ".join(f"{name} {duration(peer['seconds'])}" for name, peer in result["peers"].items()),
        "" if ratio is None else f"{ratio:.1f}×" + " (short)" * (ratio < result["goal"]),
        "" if ratio is None else f"{result['goal']:g}×",
        f"{result['rflex']['megabytes']:.0f}" + ("" if r_megabytes is None else f" / {r_megabytes:.0f}"),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("groups", nargs="*", default=GROUPS, help=f"any of {', '.join(GROUPS)}; all by default")
    parser.add_argument("--match", default="", help="only the rows whose name holds this text")
    parser.add_argument("--main", action="store_true", help="only the rows that docs/speed.md shows")
    parser.add_argument("--cpu", action="store_true", help="CPU time summed over threads, for a busy machine")
    parser.add_argument("--rounds", type=int, default=1, help="time calls of under a second this often, in turn")
    parser.add_argument("--save", type=Path, help="append each result to this file, as a line of JSON")
    options = parser.parse_args()
    os.environ.setdefault("MPLBACKEND", "Agg")
    page = PAGE.read_text(encoding="utf-8")
    print(HEADING)
    for group in options.groups:
        for position, row in enumerate(load(group).ROWS):
            if options.match in row.name and (not options.main or f"| {row.name} |" in page):
                result = measure_row(group, position, options.cpu, options.rounds)
                print(table_line(result), flush=True)
                if options.save:
                    with options.save.open("a", encoding="utf-8") as file:
                        print(json.dumps(result), file=file)


if __name__ == "__main__":
    main()
