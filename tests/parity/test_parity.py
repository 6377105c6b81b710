import os

import pytest

from tests.parity.checker import FOLDER, load_cases, run_case

CASES = [case for path in sorted((FOLDER / "recorded").glob("*.json.gz")) for case in load_cases(path)]
SKIPS_PLOTS = os.environ.get("RFLEX_SKIP_PLOTS") == "1"  # under an emulator they take most of the time


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case_gives_what_r_recorded(case):
    steps = [step for step in case["steps"] if not (SKIPS_PLOTS and step["kind"] == "draws")]
    grade, detail = run_case(case | {"steps": steps})
    if grade != "exact" and steps != case["steps"]:
        # A later step may need the plot, or the random numbers that it took.
        grade, detail = run_case(case)
    assert grade == "exact", detail
