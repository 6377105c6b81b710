import platform

import pytest

from tests.parity.checker import FOLDER, load_cases, run_case

CASES = [case for path in sorted((FOLDER / "recorded").glob("*.json.gz")) for case in load_cases(path)]

# These amplify the last bit, so R's own results change with the processor and the C library.
CHAOTIC = ("analyses", "nnet", "ppr", "randomforest", "scripts")
IS_RECORDED_PLATFORM = platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc"


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_case_gives_what_r_recorded(case):
    grade, detail = run_case(case)
    if grade != "exact" and not IS_RECORDED_PLATFORM and (grade == "close" or case["name"].startswith(CHAOTIC)):
        pytest.xfail("recorded on x86-64 Linux; record the case again with this platform's R")
    assert grade == "exact", detail
