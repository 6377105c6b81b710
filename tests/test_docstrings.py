import doctest
import inspect

import pytest

import rflex


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", rflex.__all__)
def test_export_has_a_working_example(name):
    names = {export: getattr(rflex, export) for export in rflex.__all__}
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(names[name]) or "", names, name, None, 0)
    outcome = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS).run(examples)
    assert outcome.attempted > 0
    assert outcome.failed == 0
