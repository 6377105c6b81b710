"""Times one contender on one row, in a process of its own, and reads how far the call raises its peak memory."""

import contextlib
import ctypes
import gc
import importlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row

SAMPLE_SECONDS = 0.02
ROW_SECONDS = 0.6


def load(group: str) -> ModuleType:
    return importlib.import_module(f"benchmarks.rows.{group}")


def _megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) / 1024


def _peak_megabytes(call: Callable[[], Any]) -> float:
    if sys.platform != "linux":
        return float("nan")
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes("VmRSS")
    call()
    return _megabytes("VmHWM") - before


def _best_seconds(call: Callable[[], Any], clock: Callable[[], float]) -> float:
    """The best of at least three samples, each long enough for the clock. measure.R does the same."""
    samples: list[float] = []
    repeats, spent = 1, 0.0
    while len(samples) < 3 or spent < ROW_SECONDS:
        start = clock()
        for _ in range(repeats):
            call()
        elapsed = clock() - start
        spent += elapsed
        if elapsed < SAMPLE_SECONDS:
            repeats *= 4
        else:
            samples.append(elapsed / repeats)
    return min(samples)


def measure_python(group: str, position: int, contender: str, cpu: bool) -> dict[str, float]:
    row = load(group).ROWS[position]
    inputs = SimpleNamespace(**row.inputs())
    step = row.peers.get(contender, row.rflex)
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        if row.setup:
            row.setup(inputs)
        step(inputs)  # first use imports modules, as library() has for R
        megabytes = _peak_megabytes(lambda: step(inputs))
        seconds = _best_seconds(lambda: step(inputs), time.process_time if cpu else time.perf_counter)
    return {"seconds": seconds, "megabytes": megabytes}


def _write_frames(frames: Mapping[str, pd.DataFrame], folder: Path) -> dict[str, Any]:
    described: dict[str, Any] = {}
    for name, frame in frames.items():
        described[name] = {"rows": len(frame), "columns": {}}
        with (folder / name).open("wb") as file:
            for label, column in frame.items():
                kind = {"f": "double", "i": "integer", "b": "logical"}.get(column.dtype.kind, "character")
                levels = None
                if kind == "character":
                    factor = pd.Categorical(column)
                    kind = "character" if column.dtype != "category" else "ordered" if factor.ordered else "factor"
                    levels, column = (
                        list(map(str, factor.categories)),
                        np.where(factor.isna(), np.nan, factor.codes + 1.0),
                    )
                described[name]["columns"][label] = {"kind": kind, "levels": levels}
                file.write(np.asarray(column, dtype=np.float64).tobytes())
    return described


def measure_r(row: Row, code: str, libraries: list[str], cpu: bool) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        job = {
            "frames": _write_frames(row.inputs(), Path(folder)),
            "libraries": libraries,
            "setup": row.r_setup,
            "code": code,
            "cpu": cpu,
            "sample_seconds": SAMPLE_SECONDS,
            "row_seconds": ROW_SECONDS,
        }
        Path(folder, "job.json").write_text(json.dumps(job))
        command = [os.environ.get("RSCRIPT", "Rscript"), str(Path(__file__).with_suffix(".R")), folder]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return json.loads(Path(folder, "result.json").read_text())
