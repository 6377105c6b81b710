"""A tree as one rule for each leaf, and predictions beside their rules."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_options, match_choice, public
from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_c, format_numbers
from rflex.formatting.rounding import signif
from rflex.formatting.strings import display_width, format_strings, pad
from rflex.hints import Data, NaAction, Options, RowResult
from rflex.trees.abbreviation import shorten
from rflex.trees.cart.captions import Condition, shown_conditions
from rflex.trees.cart.predict import predict_rows, routed_rows
from rflex.trees.cart.rounding import decimals
from rflex.trees.cart.state import RpartModel, RpartState, as_tree

TextColumn = tuple[str, list[str]]  # a heading, and a cell for each rule


class RuleTable(pd.DataFrame):
    """The cells of the rules, indexed by node number. It prints as in R."""

    _metadata = ["_text"]
    _text: str

    def r_text(self, digits: int | None = None) -> str:
        return self._text

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> None:
        return None


@dataclass(frozen=True)
class Limits:
    """What a rule asks of one predictor."""

    lower: float = math.nan
    upper: float = math.nan
    levels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Wording:
    """The words of the rules, and the lengths of names and of levels, as for `prp`."""

    when: str = "when"
    and_: str = "&"
    eq: str = "is"
    lt: str = "< "
    ge: str = ">="
    facsep: str = " or "
    response_name: str | None = None
    varlen: int = 0
    faclen: int = 0

    @classmethod
    def of(cls, options: Options, function: str) -> "Wording":
        given = as_options(options, [field.name for field in fields(cls)], f"{function}()")
        for name, value in given.items():
            if name.endswith("len"):
                given[name] = as_count(value, name, minimum=None)
            elif not isinstance(value, str):
                raise TypeError(f"{name} must be a string; got {value!r}")
            elif name != "facsep":
                given[name] = value.removeprefix(" ").removesuffix(" ")
        if given.get("faclen") == 1:  # levels become letters, which run together
            given["facsep"] = ""
        return cls(**given)


def _limits_of_nodes(fit: RpartState, conditions: dict[int, Condition]) -> list[dict[int, Limits]]:
    found: list[dict[int, Limits]] = [{} for _ in fit.tree.nodes]
    for position, condition in conditions.items():
        known = found[position].get(condition.predictor, Limits())
        for child, is_left in ((position + 1, True), (fit.tree.nodes["right"][position], False)):
            if condition.levels:
                # R keeps only the deepest condition, which for an ordered factor claims levels that went elsewhere.
                levels = condition.levels[not is_left]
                reaching = set(levels if known.levels is None else known.levels)
                limits = Limits(levels=tuple(name for name in levels if name in reaching))
            elif condition.below_goes_left == is_left:
                limits = replace(known, upper=condition.cut)
            else:
                limits = replace(known, lower=condition.cut)
            found[child] = found[position] | {condition.predictor: limits}
    return found


def _bounds(values: list[float], digits: int) -> list[str]:
    texts = iter(format_numbers([float(value) for value in values if not math.isnan(value)], digits))
    return ["" if math.isnan(value) else next(texts).removeprefix(" ") for value in values]


def _predictor_cells(
    name: str, asked: list[Limits | None], digits: int, clip_facs: bool, words: Wording
) -> list[list[str]]:
    """For each rule: the name, the operator, a first value, "to" and a second value."""
    lowers = _bounds([(limits or Limits()).lower for limits in asked], digits)
    uppers = _bounds([(limits or Limits()).upper for limits in asked], digits)
    has_range, cells = any(lower and upper for lower, upper in zip(lowers, uppers)), []
    for limits, lower, upper in zip(asked, lowers, uppers):
        if limits is None:
            cells.append([""] * 5)
        elif limits.levels is not None:
            cells.append([*(("", "") if clip_facs else (name, words.eq)), words.facsep.join(limits.levels), "", ""])
        elif lower and upper:
            cells.append([name, words.eq, lower, "to", upper])
        elif lower:
            cells.append([name, words.ge, "", "", lower] if has_range else [name, words.ge, lower, "", ""])
        else:
            cells.append([name, words.lt, upper, "", ""])
    return cells


def _fitted_columns(
    fit: RpartState, leaves: np.ndarray, digits: int, extra: int | None, name: str | None
) -> tuple[np.ndarray, list[TextColumn]]:
    """The leaves in the rules' order, and the columns of what they predict."""
    response = fit.method.response_name(fit.spec.terms.variables[0].name) if name is None else name
    values = fit.tree.nodes["value"][leaves]
    if not fit.n_classes:
        texts = format_numbers(values, digits)
        order = np.argsort(signif(values, 10), kind="stable")
        return leaves[order], [(response, [texts[i] for i in order])]
    weights = fit.tree.nodes["weight"]
    shown = fit.probabilities[leaves] * (weights[leaves, None] / weights[0] if extra == 9 else 1)
    cells = [[decimals(chance, 2) for chance in row] for row in shown.tolist()]
    has_two = len(cells[0]) == 2
    chances = signif(shown, 10)
    order = np.lexsort((chances[:, 1] if has_two else chances.max(axis=1), values))
    if has_two and extra in (None, 6):
        return leaves[order], [(response, [cells[i][1] for i in order])]
    names, width = fit.node_classes, max(len(cell.removeprefix("0")) for row in cells for cell in row)
    heading = " ".join(pad(level[:width], width, "right") for level in fit.method.levels[: len(cells[0])])
    width *= not has_two  # R lines up the cells of three or more classes only
    brackets = ["[" + " ".join(cell.removeprefix("0").rjust(width) for cell in cells[i]) + "]" for i in order]
    return leaves[order], [(response, [names[leaf] for leaf in leaves[order]]), (f"{heading} ", brackets)]


def _kind_of_extra(fit: RpartState, extra: int | str) -> int | None:
    if extra == "auto":
        return None
    kind = as_count(extra, "extra") % 100
    offered = (0,) if not fit.n_classes else (4, 6, 9) if fit.n_classes == 2 else (4, 9)
    if kind not in offered:
        raise NotImplementedError(f'rpart_rules() takes extra="auto" or one of {offered} for this tree; got {extra}')
    return kind


def _tall_text(
    fitted: list[TextColumn],
    conditions: list[list[str]],
    covers: list[str] | None,
    numbers: list[str] | None,
    is_wide: bool,
    wording: Wording,
) -> str:
    (response, values), *brackets = fitted
    tags = format_strings(f"[{number}] " for number in numbers) if numbers else [""] * len(values)
    openings = [f"{tag}{response} {wording.eq} {value}" for tag, value in zip(tags, format_strings(values))]
    blocks = []
    for i, opening in enumerate(openings):
        words = [
            opening,
            *(cells[i] for _, cells in brackets),
            *([f"with cover {covers[i].strip()}"] if covers else []),
        ]
        indent = display_width(" ".join(words[: 1 + len(brackets)])) + 1 if is_wide else 4 + len(tags[i])
        lines = (" " * indent + condition for condition in conditions[i])
        blocks.append("\n".join([" ".join([*words, wording.when if conditions[i] else "null model\n"]), *lines]))
    heading = "".join(f"{' ' * display_width(openings[0])}  {title}\n" for title, _ in brackets)
    return heading + "\n\n".join(blocks)


def _digits(digits: int) -> int:
    return abs(as_count(digits, "digits", minimum=-22, maximum=22)) or 7


def _condition_columns(
    fit: RpartState,
    leaves: np.ndarray,
    roundint: bool,
    clip_facs: bool,
    varorder: str | Sequence[str] | None,
    digits: int,
    words: Wording,
) -> tuple[list[TextColumn], list[list[str]]]:
    """The rules of some nodes, as aligned columns from "when" on, and as a list of conditions for each."""
    names, shown = fit.predictors.names, shorten(fit.predictors.names, words.varlen)
    limits = _limits_of_nodes(fit, shown_conditions(fit, as_flag(roundint, "roundint"), words.faclen))
    rules = [limits[leaf] for leaf in leaves]
    uses = Counter(j for leaf in np.flatnonzero(~fit.tree.is_inner) for j in limits[leaf])
    first = [
        names.index(match_choice(name, names, "varorder"))
        for name in ([] if varorder is None else np.ravel(varorder).tolist())
    ]
    by_use = sorted(dict.fromkeys(fit.tree.splits["predictor"].tolist()), key=lambda j: -uses[j])

    openings = [words.when if rule else "null model" for rule in rules]
    columns: list[TextColumn] = [("", openings)] * any(openings)
    conditions: list[list[str]] = [[] for _ in rules]
    for j in (j for j in dict.fromkeys(first + by_use) if uses[j]):
        asked = [rule.get(j) for rule in rules]
        cells = _predictor_cells(shown[j], asked, digits, as_flag(clip_facs, "clip_facs"), words)
        joints = [words.and_ if earlier and any(row) else "" for earlier, row in zip(conditions, cells)]
        columns += [("", list(column)) for column in (joints, *zip(*cells)) if any(column)]
        widths = [0 if fit.predictors.levels[j] else max(map(len, column)) - 1 for column in zip(*cells)]
        for earlier, row in zip(conditions, cells):
            # On lines of their own, numbers keep all of their column's padding but one blank.
            earlier += [" ".join(cell.strip().rjust(width) for cell, width in zip(row, widths) if cell)] * any(row)
    return columns, conditions


@public
def rpart_rules(
    x: RpartModel,
    style: str = "wide",
    cover: bool = False,
    nn: bool = False,
    roundint: bool = True,
    clip_facs: bool = False,
    varorder: str | Sequence[str] | None = None,
    *,
    digits: int = 2,
    extra: int | str = "auto",
    **wording: str | int,
) -> RuleTable:
    """One rule for each leaf, as a table of text that prints as in R.

    Parameters
    ----------
    x : tree from `rpart`
    style : {"wide", "tall", "tallw"}
        A line for each rule, or for each condition, with a small or a large indent.
    cover, nn : bool
        Add each leaf's share of the weight, and its node number.
    roundint : bool
        Round the cuts of whole-numbered predictors up to whole numbers.
    clip_facs : bool
        Leave out the names of factors.
    varorder : str or list, optional
        Predictors to put first. The others go by how many rules use them.
    digits : int
    extra : "auto", 4, 6 or 9
        For classes: all their probabilities, that of the second of two, or their shares of all rows.
    **wording
        The words `when`, `and_`, `eq`, `lt`, `ge`, `facsep` and `response_name`; `varlen` and `faclen`, as for `prp`.

    Returns
    -------
    DataFrame
        A row for each leaf.

    Examples
    --------
    >>> rpart_rules(rpart("Kyphosis ~ .", data("kyphosis"), cp=0.1), cover=True)
     Kyphosis                    cover
         0.10 when Start >= 9      77%
         0.58 when Start <  9      23%
    """
    fit, style = as_tree(x, "rpart_rules"), match_choice(style, ("wide", "tall", "tallw"), "style")
    digits, words, kind = _digits(digits), Wording.of(wording, "rpart_rules"), _kind_of_extra(fit, extra)
    leaves, fitted = _fitted_columns(fit, np.flatnonzero(~fit.tree.is_inner), digits, kind, words.response_name)
    columns, conditions = _condition_columns(fit, leaves, roundint, clip_facs, varorder, digits, words)
    nodes = fit.tree.nodes
    numbers = [str(number) for number in nodes["number"][leaves]] if as_flag(nn, "nn") else None
    shares = 100 * nodes["weight"][leaves] / nodes["weight"][0]
    covers = [f"{format_c(share, 0, 'f', 3)}%" for share in shares] if as_flag(cover, "cover") else None
    columns = [*([("nn", numbers)] if numbers else []), *fitted, *columns, *([("  cover", covers)] if covers else [])]
    headings, body = [heading for heading, _ in columns], [column for _, column in columns]
    table = RuleTable(list(zip(*body)), nodes["number"][leaves], [heading.strip() for heading in headings])
    table._text = (
        _tall_text(fitted, conditions, covers, numbers, style == "tallw", words)
        if style != "wide"
        else "\n".join(matrix_lines(body, [""] * len(leaves), headings, width=sys.maxsize))
    )
    return table


@public
def rpart_predict(
    object: RpartModel,
    newdata: Data | None = None,
    type: str | None = None,
    na_action: NaAction = "na.pass",
    nn: bool = False,
    rules: bool = False,
    *,
    roundint: bool = True,
    clip_facs: bool = False,
    digits: int = 2,
    because: str = "because",
    **wording: str | int,
) -> RowResult:
    """Predict from a tree, and say why.

    Parameters
    ----------
    object : tree from `rpart`
    newdata, type, na_action
        As for `predict`.
    nn, rules : bool
        Add a column with each row's node number, and one with that leaf's rule.
    because : str
        The word before each rule.
    roundint, clip_facs, digits, **wording
        As for `rpart_rules`.

    Returns
    -------
    What `predict` gives, or with `nn` or `rules` a table. It is a dict if the rows have no labels.

    Examples
    --------
    >>> rpart_predict(rpart("mpg ~ .", data("mtcars")), data("mtcars").head(3), nn=True)["nn"].tolist()
    [5, 5, 3]
    """
    fit, words = as_tree(object, "rpart_predict"), replace(Wording.of(wording, "rpart_predict"), when="")
    predicted = predict_rows(fit, newdata, type, na_action, None)
    if not (as_flag(nn, "nn") | as_flag(rules, "rules")):
        return predicted
    rows, ends = routed_rows(fit, newdata, na_action, None)
    if predicted.ndim == 1:
        is_class = isinstance(predicted.dtype, pd.CategoricalDtype)
        name = words.response_name or fit.method.response_name(fit.spec.terms.variables[0].name)
        columns = {"class" if is_class else name: predicted}
    else:
        names = getattr(predicted, "dimnames", [None, None])[1]
        columns = dict(pd.DataFrame(predicted, columns=names).items())
    if nn:
        columns["nn"] = rows.result(fit.tree.nodes["number"][ends])
    if rules:
        leaves, which = np.unique(ends, return_inverse=True)
        cells, _ = _condition_columns(fit, leaves, roundint, clip_facs, None, _digits(digits), words)
        aligned = zip(*(format_strings(column, "right") for _, column in cells))
        texts = format_strings(" ".join([because] * bool(because) + [*row]) for row in aligned)
        columns[""] = rows.result(np.array(texts, dtype="O")[which])
    return pd.DataFrame(columns) if rows.has_labels else {name: np.asarray(part) for name, part in columns.items()}
