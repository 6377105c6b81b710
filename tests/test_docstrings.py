import doctest
import inspect
import re

import pytest

import rflex

# The methods that `is_model_or_family` does not find.
OTHER_METHODS = """
    AIC BIC MDSplot acf add1 bs concurvity cooks_distance cv_glm cv_tree derivatives dfbetas drop1 fitted_samples gam_mh
    glm_diag importance influence_measures interact_gbm k_check ksmooth lowess ns pacf partialPlot poly profile prune
    prune_tree qq_gam rbinom relative_influence rexp rfcv rgamma rnorm rpois set_seed step stepAIC supsmu
""".split()  # noqa: SIM905


def section(name, title):
    found = re.search(rf"^{title}\n-+\n(.+?)(\n\n|\Z)", inspect.getdoc(getattr(rflex, name)), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


def is_model_or_family(name):
    fits = inspect.getdoc(getattr(rflex, name)).startswith(("Fit ", "Grow "))
    return (fits and name != "update") or section(name, "Returns").startswith("family")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", rflex.__all__)
def test_export_has_a_working_example(name):
    names = {export: getattr(rflex, export) for export in rflex.__all__}
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(names[name]) or "", names, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS).run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0


@pytest.mark.parametrize("name", [name for name in rflex.__all__ if not inspect.isclass(getattr(rflex, name))])
def test_function_says_what_it_returns(name):
    assert section(name, "Returns")


@pytest.mark.parametrize("name", [*filter(is_model_or_family, rflex.__all__), *OTHER_METHODS])
def test_method_cites_its_source(name):
    assert re.search(r"\((18|19|20)\d\d\)", section(name, "References"))
