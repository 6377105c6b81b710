import pickle

import pytest
from hypothesis import given, strategies as st

from rflex.language.deparse import deparse, deparse_lines
from rflex.language.parse import MAX_NESTING, parse

NAMES = st.sampled_from(["x", "Solar.R", "class", "`a b`", "`in`", "`True`", "`_x`", "é", ".", "`\\``"])
LEAVES = NAMES | st.sampled_from(["1", "2.50", "1e5", "3L", ".5", "TRUE", "None", "NA", "'a\"b'", '"\\n"'])
OPERATORS = st.sampled_from(["+", "-", "*", "/", "^", "**", ":", "%in%", "%%", "&", "|"])


def compound(parts):
    return st.one_of(
        st.builds("{} {} {}".format, parts, OPERATORS, parts),
        st.builds("({} <= ({}))".format, parts, parts),
        st.builds("{}{}".format, st.sampled_from("-+!"), parts),
        st.builds("f({}, k = {})".format, parts, parts),
        st.builds("[{}, {}]".format, parts, parts),
        st.builds("{}[, {}]".format, NAMES, parts),
        st.builds("{}${}".format, NAMES, NAMES),
    )


@given(st.recursive(LEAVES, compound, max_leaves=12))
def test_deparsed_text_parses_to_the_same_tree(text):
    tree = parse(f"y ~ {text}")
    assert parse(deparse(tree)) == tree
    assert parse("\n".join(deparse_lines(tree, cutoff=20))) == tree


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("y~x+I( x/2.50 )", "y ~ x + I(x/2.5)"),
        ("I(100000*x**2)", "I(1e+05 * x^2)"),
        ("s(x,bs='cr',fx=True,k=[5,5])", 's(x, bs = "cr", fx = TRUE, k = c(5, 5))'),
        ("te(x, z, m=[[2, 1], [2, 2]])", "te(x, z, m = list(c(2, 1), c(2, 2)))"),
        ("y ~ a +  # the dose\n b", "y ~ a + b"),
        ("`plain` + `not plain` + splines::ns(x,3)", "plain + `not plain` + splines::ns(x, 3)"),
    ],
)
def test_text_is_shown_as_r_shows_it(typed, shown):
    assert deparse(parse(typed)) == shown


def test_precedence_is_rs():
    assert parse("-a^b").kind == "prefix"
    assert parse("-a:b").value == (":",)
    assert parse("!a == b").kind == "prefix"
    assert parse("a^b^c").args[1] == parse("b^c")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("y ~ net income", "backticks"), ("y ~ log(x", "is missing"), ("y ~ x +", "end"), ("1 < x < 3", "join")],
)
def test_bad_syntax_is_explained(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse(text)


@pytest.mark.parametrize("text", ["(" * 10_000, "-" * 10_000 + "x", "x" + "^x" * 10_000, "x" + "$x" * 10_000])
def test_deep_nesting_is_refused(text):
    with pytest.raises(ValueError, match=f"more than {MAX_NESTING} deep"):
        parse(text)


def test_a_long_sum_is_not_deep():
    text = " + ".join(f"x{j}" for j in range(5000))
    assert deparse(pickle.loads(pickle.dumps(parse(text)))) == text
