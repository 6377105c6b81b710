"""`wrapFormula`, from R's package sfsmisc."""

from rflex.arguments import public
from rflex.columns.source import read_table
from rflex.design.terms import terms_of
from rflex.hints import Table


@public
def wrapFormula(f: str, data: Table | None = None, wrapString: str = "s(*)") -> str:
    """Wrap each predictor of a formula in a call, such as a smooth.

    Parameters
    ----------
    f : str
        A formula without interactions.
    data : data frame, optional
        The columns that `.` stands for.
    wrapString : str
        R text in which `*` marks the place of the predictor.

    Returns
    -------
    str
        The new formula.

    Examples
    --------
    >>> wrapFormula("Volume ~ .", data("trees"))
    Volume ~ s(Girth) + s(Height)
    """
    if not isinstance(wrapString, str) or wrapString.count("*") != 1:
        raise ValueError(f"wrapString must be a string with exactly one *, such as 's(*)'; got {wrapString!r}")
    terms = terms_of(f, None if data is None else read_table(data).names)
    for label, term in zip(terms.labels, terms.terms):
        if len(term) > 1:
            raise ValueError(f"wrapFormula() cannot wrap the interaction {label}")
    parts = [wrapString.replace("*", label) for label in terms.labels]
    parts += [terms.variables[position].label for position in terms.offsets]
    response = terms.variables[0].label if terms.has_response else ""
    return terms_of(f"{response} ~ {' + '.join(parts) or 1}{'' if terms.intercept else ' - 1'}").formula
