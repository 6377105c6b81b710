"""A fitted earth model: its predictions and the other generics."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_digits, as_flag, as_number, match_choice, warn
from rflex.columns.column import categorical
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.language.call import Call
from rflex.language.expression import Expr
from rflex.mars._terms import combine
from rflex.mars.components import EarthComponents
from rflex.mars.names import DECOMPOSITIONS, spaced, term_order
from rflex.numerics.threads import parallel_map, row_blocks, thread_count

if TYPE_CHECKING:
    from rflex.mars.report import EarthSummary

TYPES = ("link", "response", "earth", "class", "terms")
INTERVALS = ("none", "pint", "cint", "se", "abs.residual")
_GLM_RESIDUALS = ("pearson", "working", "partial")
RESIDUALS = ("earth", "deviance", "response", "standardize", "delever", *_GLM_RESIDUALS) + tuple(
    f"glm.{kind}" for kind in ("response", *_GLM_RESIDUALS)
)
# A block of the model matrix has about this many values, so that it stays in cache.
BLOCK_VALUES = 2**17


class Earth(EarthComponents):
    """A model from `earth`."""

    def r_text(self, digits: int | None = None, fixed_point: bool = True) -> str:
        from rflex.mars.report import model_lines

        return "\n".join(model_lines(self, digits or 7, as_flag(fixed_point, "fixed_point")))

    def summary(
        self,
        details: bool = False,
        style: str = "h",
        decomp: str = "anova",
        digits: int = 7,
        fixed_point: bool = True,
        newdata: Any = None,
    ) -> "EarthSummary":
        """The coefficients and the statistics of the fit.

        Parameters
        ----------
        details : bool
            Under `glm=`, add the least-squares coefficients and the GLM's standard errors.
        style : "h", "pmax", "max", "C" or "bf"
            A table, or one of the equations of `format`.
        decomp : "anova" or "none"
            Sort the terms by degree and predictor, or keep the order of `selected_terms`.
        digits, fixed_point
            Significant digits, and whether tiny coefficients are rounded away beside large ones.
        newdata : frame, optional
            Report only RSq on these rows, which must hold the response.
        """
        from rflex.mars.report import EarthSummary

        return EarthSummary(self, details, style, decomp, digits, fixed_point, newdata)

    def format(
        self, style: str = "h", decomp: str = "anova", digits: int = 7, use_names: bool = True, colon_char: str = ":"
    ) -> str | list[str]:
        """The model as an equation; a list, if there are several responses or GLMs, which come last.

        `style` is "h", "pmax" (R code), "max", "C" or "bf". Without `use_names` predictors are `x[,1]` and so on.
        `colon_char` replaces the colon in names such as `a:b`.
        """
        from rflex.mars.equations import equations

        texts = equations(self, style, decomp, as_digits(digits), as_flag(use_names, "use_names"))
        texts = [text.replace(":", colon_char) for text in texts]
        return texts[0] if len(texts) == 1 else texts

    def plot(self, which: Any = (1, 2, 3, 4), **options: Any) -> Any:
        """Draw the model selection and the residuals. `rflex.mars.plots.plot_earth` lists the options."""
        from rflex.mars.plots import plot_earth

        return plot_earth(self, which, **options)

    def _over_rows(
        self, frame: ModelFrame | None, task: Callable[[np.ndarray], np.ndarray], n_jobs: int | None = None
    ) -> np.ndarray:
        """`task` of the predictors, in blocks for many new rows. Both have a column for each row."""
        if frame is None:
            return task(self.problem.x)
        block_rows = max(256, BLOCK_VALUES // len(self.coding.names))
        if frame.n_rows <= block_rows:
            return task(self.coding.matrix(frame).T)
        result = np.empty((len(task(self.problem.x[:, :0].copy())), frame.n_rows))

        def fill(rows: slice) -> None:
            result[:, rows] = task(self.coding.matrix(frame, rows).T)

        parallel_map(fill, row_blocks(frame.n_rows, block_rows), n_jobs)
        return result

    def new_frame(self, newdata: Any, with_offset: bool = True) -> ModelFrame | None:
        if newdata is None:
            return None
        return self.spec.new_frame(newdata, allow_infinite=True, by_position=True, with_offset=with_offset)

    def predicted(self, frame: ModelFrame | None, type: str, n_jobs: int | None = None) -> np.ndarray:
        """A row for each response, of the type "earth", "link" or "response"."""
        glms = None if type == "earth" else self.glms
        coefficients = self.mars.coefficients if glms is None else np.nan_to_num(glms.coefficients)
        values = self._over_rows(frame, lambda x: self.mars.predict(x, coefficients), n_jobs)
        offset = self.offset if frame is None else frame.offset
        if offset is not None:
            values += offset.T
        return self.family.linkinv(values) if glms and type == "response" else values

    def predict(
        self,
        newdata: Any = None,
        type: str = "link",
        interval: str = "none",
        level: float = 0.95,
        thresh: float | None = None,
        *,
        n_jobs: int | None = None,
    ) -> Any:
        """Predict for new rows, or for those of the fit. NA gives NA only where a selected term uses its column.

        Parameters
        ----------
        newdata : frame or array, optional
        type : "link", "response", "earth", "class" or "terms"
            The GLM's two scales, which without `glm=` are both the least-squares prediction "earth"; the likeliest
            class; or each predictor's additive part, for the first response.
        interval : "none", "pint", "cint", "se" or "abs.residual"
            With a variance model: prediction intervals, confidence intervals for the rows of the fit, the standard
            deviation, or the expected absolute residual.
        level : float
            The coverage of an interval.
        thresh : float, optional
            The response above which the second of two classes is predicted; by default, half way between them.
        n_jobs : int, optional
            The most threads for many rows.
        """
        type, interval = match_choice(type, TYPES, "type"), match_choice(interval, INTERVALS, "interval")
        n_jobs = None if n_jobs is None else thread_count(n_jobs)
        frame = self.new_frame(newdata, with_offset=type != "terms")
        rows = (self if frame is None else frame).rows
        if interval != "none":
            return self._intervals(frame, self.predicted(frame, "earth", n_jobs)[0], type, interval, level)
        if type == "terms":
            return self._additive_terms(frame, rows, n_jobs)
        if type == "class":
            return rows.label(self._classes(self.predicted(frame, "response", n_jobs), thresh))
        return self.by_response(self.predicted(frame, type, n_jobs), rows)

    def _classes(self, values: np.ndarray, thresh: float | None) -> Any:
        kind, levels, missing = self.response_type, self.levels, np.isnan(values).any(axis=0)
        is_numbered = kind.kind == "numeric" and levels is not None
        if len(values) > 1 or len(kind.levels) == 1:
            codes = values.argmax(axis=0)
            kind = kind if kind.kind == "factor" else kind._replace(levels=tuple(self.response_names))
        else:
            middle = levels[0] + 0.5 if levels and is_numbered else 0.5
            codes = (values[0] > (middle if thresh is None else as_number(thresh, "thresh"))).astype(np.int8)
        if kind.kind == "factor" or len(values) > 1:
            return categorical(np.where(missing, -1, codes), kind)
        if levels and is_numbered:
            numbers = np.where(missing, np.nan, levels[0] + codes)
            return numbers.astype(np.int64) if kind.is_integer and not missing.any() else numbers
        return pd.arrays.BooleanArray(codes == 1, missing) if missing.any() else codes == 1

    def _additive_terms(self, frame: ModelFrame | None, rows: Rows, n_jobs: int | None) -> Any:
        if self.glms:
            warn('predict(type="terms") gives the least-squares terms, not those of the GLM')
        mars = self.mars
        dirs, cuts = mars.dirs[mars.selected], mars.cuts[mars.selected]
        uses = (dirs != 0) & (np.count_nonzero(dirs, axis=1) == 1)[:, None]
        predictors = np.flatnonzero(uses.any(axis=0))

        def parts(x: np.ndarray) -> np.ndarray:
            sums = [combine(x, dirs[own], cuts[own], mars.coefficients[own, :1])[0] for own in uses.T[predictors]]
            return np.array(sums).reshape(len(predictors), x.shape[1])

        return rows.label(self._over_rows(frame, parts, n_jobs).T, [self.coding.names[j] for j in predictors])

    def predicted_sd(self, frame: ModelFrame | None, fitted: np.ndarray) -> np.ndarray:
        variance = self.variance
        if variance is None:
            raise ValueError("this needs a variance model; fit with varmod_method=, nfold= and ncross=")
        needs_x = frame is not None and variance.method.startswith("x.")
        return variance.sd(self.coding.matrix(frame).T if frame and needs_x else self.problem.x, fitted)

    def _intervals(self, frame: ModelFrame | None, fitted: np.ndarray, type: str, interval: str, level: float) -> Any:
        from rflex.mars.variance import SD_PER_ABSOLUTE, normal_half_width

        sd, rows = self.predicted_sd(frame, fitted), (self if frame is None else frame).rows
        if type in ("class", "terms") or (self.glms and type != "earth"):
            raise ValueError(f'intervals are for the least-squares prediction; use type="earth", not {type!r}')
        if interval in ("se", "abs.residual"):
            return rows.label(sd if interval == "se" else sd / SD_PER_ABSOLUTE)
        if interval == "cint":
            if frame is not None:
                raise ValueError('interval="cint" is known only for the rows of the fit; leave out newdata')
            assert self.variance is not None
            sd = np.sqrt(self.variance.model_variances)
        half = normal_half_width(level) * sd
        return rows.label(np.array([fitted, fitted - half, fitted + half]).T, ["fit", "lwr", "upr"])

    def fitted(self, type: str = "response") -> Any:
        return self.predict(type=type)

    def coef(self, type: str = "response", decomp: str = "none") -> pd.Series:
        """The first response's coefficients: the GLM's if there is one, unless `type` is "earth"."""
        type = match_choice(type, ("response", "earth", "glm"), "type")
        order = term_order(self.mars, match_choice(decomp, DECOMPOSITIONS, "decomp"))
        if type == "glm" and not self.glms:
            raise ValueError('type="glm" needs a model that was fitted with glm=')
        table = self.glms.coefficients if self.glms and type != "earth" else self.mars.coefficients
        if table.shape[1] > 1:
            warn("coef() gives only the first response's coefficients; the component coefficients has all")
        names = self.selected_names
        return pd.Series(table[order, 0], [spaced(names[position]) for position in order])

    def get_residuals(self, type: str | None = None, warn: bool = True) -> Any:
        """The least-squares residuals ("earth"), those scaled ("delever", "standardize"), or the GLM's: "deviance",
        "response", "pearson", "working" and "partial". `warn` says so when a model with a GLM gives the former."""
        if type is None and self.glms and as_flag(warn, "warn"):
            _warn_of_least_squares()
        type = "earth" if type is None else match_choice(type, RESIDUALS, "type")
        residuals = self.problem.y - self.least_squares_fit
        if type in ("delever", "standardize"):
            with np.errstate(divide="ignore", invalid="ignore"):
                residuals /= np.sqrt(1 - np.asarray(self.hatvalues()))
            if type == "standardize":
                residuals /= self.predicted_sd(None, self.least_squares_fit[0])
        elif type != "earth" and self.glms:
            return self._glm_residuals(type.removeprefix("glm."))
        elif type not in RESIDUALS[:3]:
            raise ValueError(f"residuals of type {type!r} need a model that was fitted with glm=")
        return self.by_response(residuals, self.rows)

    def _glm_residuals(self, kind: str) -> Any:
        assert self.glm_problem and self.glms
        family, plain = self.family, kind.replace("partial", "working")
        pairs = zip(self.glm_problem.responses(), self.predicted(None, "link"))
        rows = np.array([family.residuals(plain, r.y, family.linkinv(eta), eta, r.weights) for r, eta in pairs])
        if kind != "partial":
            return self.by_response(rows, self.rows)
        terms = np.asarray(self.bx)[:, 1:] * self.glms.coefficients[1:, 0]
        return self.rows.label(terms - terms.mean(axis=0) + rows[0][:, None], self.selected_names[1:])

    def nobs(self) -> int:
        return self.problem.n_counted

    def deviance(self) -> float:
        """The residual sum of squares, also under `glm=`."""
        return self.rss

    def hatvalues(self) -> pd.Series:
        leverages = self.mars.leverages(self.problem.x, self.weights) if self.leverages is None else self.leverages
        return self.rows.pad(leverages)

    def model_matrix(self, x: Any = None, which_terms: Any = None) -> pd.DataFrame:
        """The selected terms, or those numbered from 1 in `which_terms`, on the rows `x` or on those of the fit."""
        terms = self.mars.selected
        if which_terms is not None:
            limits = {"minimum": 1, "maximum": len(self.mars.dirs)}
            terms = np.array([as_count(term, "which_terms", **limits) - 1 for term in np.ravel(which_terms)], dtype=int)
        frame = self.new_frame(x, with_offset=False)
        columns = self._over_rows(frame, lambda block: self.mars.columns(block, terms))
        return (self if frame is None else frame).rows.label(columns.T, [self.term_names[term] for term in terms])

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> "Earth":
        """Keep the forward pass under `ponly`, or if only the pruning or the GLM changes."""
        changed = set(changed)
        keeps_terms = as_flag(call.arguments.get("ponly", False), "ponly") or (
            bool(changed) and changed <= {"glm", "trace", "nprune", "pmethod"} and "nfold" not in call.arguments
        )
        # The changes come last in R's call, and an earlier Object must not outlive a change to the forward pass.
        call = call.changed({"ponly": None} | ({} if "Object" in changed else {"Object": None}))
        return (call.changed({"Object": self}, {"Object": own_name}) if keeps_terms else call).run()


def _warn_of_least_squares() -> None:
    warn('residuals() gives the least-squares residuals; use type="deviance" or "response" for those of the GLM')
