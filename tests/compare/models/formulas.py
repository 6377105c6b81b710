"""Random formulas, through the model matrix of `lm` at the fit and its predictions for new rows."""

import re

from tests.compare.draws import pick, random_predictors, random_response, with_missing
from tests.compare.live import holds
from tests.compare.trial import Trial

LIBRARIES = ["splines"]
NUMERIC = [
    "{x}", "{x}", "{x}", "I({x}^2)", "I({x}/2.50 - 1e5)", "log(abs({x}) + 1)", "sqrt(abs({x}))", "scale({x})",
    "I({x} %% 3)", "pmax({x}, {cut})", "({x} > {cut})", "ifelse({x} > {cut}, 1, -{x})", "round({x}, 1)",
    "ns({x}, 3)", "bs({x}, df = 4)", "poly({x}, 2, raw = TRUE)", "cut({x}, c(-Inf, {cut}, Inf))", "poly(x1, 2)",
]  # fmt: skip
FACTOR = ["{f}", "{f}", "{f}", "factor({f})", "as.factor({f})", "is.na({f})"]
SWALLOWS_TERMS = """
updated <- update(formula(fit), . ~ . + x3)
variables <- function(formula) as.character(attr(terms(formula), "variables"))
!all(grep("x. > ", variables(updated), value = TRUE) %in% variables(formula(fit)))
"""


def random_term(rng, data, depth):
    if depth == 0 or rng.random() < 0.35:
        x, f = pick(rng, "x1", "x2", "x3"), pick(rng, "f1", "f2", "f3")
        return pick(rng, *pick(rng, NUMERIC, FACTOR)).format(x=x, f=f, cut=round(data[x].median(), 2))
    left, right = random_term(rng, data, depth - 1), random_term(rng, data, depth - 1)
    layout = pick(rng, "{}:{}", "{} * {}", "({} + {})", "({} + {})^2", "{}/{}", "{} %in% {}", "({} - {})")
    # rflex refuses the likes of (x - x) and (x + x)^2, which are arithmetic that was meant for I().
    return left if left == right else layout.format(left, right)


def draw(rng):
    data = random_predictors(rng, 90, 3, 3, ties=0, max_levels=3, kinds=("factor", "ordered", "logical", "string"))
    response = random_response(rng, data)
    if rng.random() < 0.3:
        data = with_missing(rng, data, 0.04).assign(x1=data.x1)
    terms = [random_term(rng, data, 2) for _ in range(rng.integers(1, 4))]
    terms += pick(rng, [], [], ["0"], ["-1"], ["."], ["offset(x1)"], [". - x2"])
    arguments = {"subset": f"x2 > {data.x2.quantile(0.15):.3f}"} if rng.random() < 0.2 else {}
    checks = ["fit$call", "formula(fit)", "value(model.matrix(fit), 1e-9)", "update(fit, . ~ . + x3)$call"]
    return Trial("lm", data.assign(y=response), "y", terms, arguments, checks)


def drops_parentheses(difference):
    """Only parentheses differ, and without them R's comparison has swallowed other terms."""
    if not difference.is_in("update("):
        return False
    ours, theirs = (
        re.sub(r"[()\s]", "", "".join(text)) for text in (difference.outcome.result, difference.step["text"])
    )
    return ours == theirs and holds(difference.trial, SWALLOWS_TERMS)


EXCUSES = {"R's update drops the parentheses of a comparison": drops_parentheses}
