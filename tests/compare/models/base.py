"""Random data of every magnitude, through R's printing, summaries, tables, `cut` and `scale`."""

from tests.compare.draws import pick, random_predictors, with_missing
from tests.compare.trial import Trial

LIBRARIES = ["stats"]


def draw(rng):
    n = pick(rng, 3, 12, 40)
    data = random_predictors(rng, n, 4, 3, max_levels=12, kinds=("factor", "ordered", "logical", "string"))
    for name in ("x1", "x2", "x3"):
        data[name] *= 10.0 ** (rng.integers(-6, 8) + pick(rng, 0, rng.integers(-3, 4, n)))
    data = with_missing(rng, data, pick(rng, 0, 0.15) if n > 3 else 0)
    digits = rng.integers(1, 15)
    checks = [
        "fit",
        f"print(d, digits = {digits})",
        f"print(summary(d$x1), digits = {digits})",
        "table(first = d$f1, second = d$f2, useNA = 'ifany')",
        f"table(cut(d$x2, {rng.integers(2, 9)}))",
        "value(scale(d[, 1:4]), 0)",
        f"value(sample({n}, {n}, replace = {pick(rng, 'TRUE', 'FALSE')}, prob = runif({n})), 0)",
    ]
    return Trial("summary", data, None, ["d"], {}, checks, seed=rng.integers(10_000))
