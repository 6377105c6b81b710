"""Time bam on parquet files through Dask, on two workers of 1.5 GB each, and measure the caller's memory.

    python -m benchmarks.partitions FOLDER [--millions 10 100] [--in-memory]

The files are written to FOLDER unless they are there: 50 MB for each million rows.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

SMOOTHS = "s(x0) + s(x1) + s(x2) + s(x3)"
RESPONSES = {"gaussian": "y", "binomial": "event"}
FILE_ROWS = 1_000_000


def written(folder: Path, millions: int) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"part-{number:04}.parquet" for number in range(millions)]
    for number, path in enumerate(paths):
        if not path.exists():
            rng = np.random.default_rng(number)
            x0, x1, x2, x3 = rng.uniform(size=(4, FILE_ROWS))
            eta = np.sin(2 * np.pi * x0) + np.exp(2 * x1) / 4 + 8 * x2**3 * (1 - x2) + x3**2 - 1.5
            y, event = eta + rng.normal(size=FILE_ROWS), rng.logistic(size=FILE_ROWS) < eta
            table = pd.DataFrame({"y": y, "event": event, "x0": x0, "x1": x1, "x2": x2, "x3": x3})
            table.to_parquet(path, use_dictionary=False)
    return paths


def usage() -> tuple[float, float]:
    """This process's CPU seconds and its peak in GB."""
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time(), peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def measure(paths: list[Path], family: str, discrete: bool, on_dask: bool) -> str:
    """Reading the files is part of both times. Starting the cluster and importing the libraries are not."""
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    from rflex import bam

    formula, columns = f"{RESPONSES[family]} ~ {SMOOTHS}", [RESPONSES[family], "x0", "x1", "x2", "x3"]
    few = pd.read_parquet(paths[0]).iloc[:5000].copy()
    if not on_dask:
        bam(formula, few, family=family, discrete=discrete)
        start, cpu = time.perf_counter(), usage()[0]
        bam(formula, pd.read_parquet(paths, columns=columns), family=family, discrete=discrete)
        return f"{time.perf_counter() - start:.1f} | {usage()[0] - cpu:.1f} | {usage()[1]:.2f} | "
    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, memory_limit="1.5GB", scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster) as client,
    ):
        bam(formula, dd.from_pandas(few, npartitions=8), family=family, discrete=discrete)
        start, before = time.perf_counter(), [usage(), *client.run(usage).values()]
        bam(formula, dd.read_parquet(paths), family=family, discrete=discrete)
        seconds, after = time.perf_counter() - start, [usage(), *client.run(usage).values()]
    cpu = sum(now[0] - then[0] for now, then in zip(after, before))
    return f"{seconds:.1f} | {cpu:.1f} | {after[0][1]:.2f} | {max(peak for _, peak in after[1:]):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--millions", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--in-memory", action="store_true", help="also read the files with pandas and fit to that")
    parser.add_argument("--match", default="", help="only the rows whose name holds this text")
    options = parser.parse_args()
    print("| Workload | Seconds | CPU seconds | Caller's peak, GB | A worker's peak, GB |\n|---|---|---|---|---|")
    for millions in options.millions:
        paths = written(options.folder, millions)
        for family in RESPONSES:
            for discrete in True, False:
                for on_dask in (True, False)[: 1 + options.in_memory]:
                    way = f"{'discrete' if discrete else 'plain'}, {'Dask' if on_dask else 'in memory'}"
                    if options.match in (name := f"{millions} million rows, {family}, {way}"):
                        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                            figures = process.submit(measure, paths, family, discrete, on_dask).result()
                        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
