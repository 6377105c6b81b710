"""A loess surface at any points, and its standard errors."""

import numpy as np

from rflex.arguments import warn
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, RowVector
from rflex.numerics.threads import row_blocks
from rflex.smoothers.local_regression import InterpolatedSmoother, KdTree, LocalFits, LocalRegression
from rflex.smoothers.loess_state import LoessSettings, LoessState, LoessSurface
from rflex.state import present

_BLOCK_VALUES = 2**20


def _variable_order(settings: LoessSettings) -> list[int]:
    return sorted(range(len(settings.parametric)), key=settings.parametric.__getitem__)


def _scaled(settings: LoessSettings, divisors: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Predictors as the local regression sees them: normalised, with the parametric ones last."""
    scaled = np.divide(x, divisors[:, None], order="C")
    return scaled[_variable_order(settings)] if any(settings.parametric) else scaled


def local_regression(settings: LoessSettings, divisors: np.ndarray, x: np.ndarray) -> LocalRegression:
    n, span = x.shape[1], settings.span
    q = int(min(n, n * span + 1e-5))
    if q < 1:
        raise ValueError(f"span = {span:g} leaves no neighbours among {n} rows; make it larger")
    no_square = tuple(position for position, j in enumerate(_variable_order(settings)) if settings.drop_square[j])
    scaled = _scaled(settings, divisors, x)
    return LocalRegression(scaled, q, span, settings.degree, sum(settings.parametric), no_square)


def report_trouble(local: LocalRegression) -> None:
    if local.empty:
        raise ValueError(
            f"with span = {local.span:g}, a neighbourhood of {local.q} rows has no width or no weight; "
            "make span larger than the share of rows that are tied"
        )
    if local.singular:
        warn(
            f"pseudoinverse used: with span = {local.span:g}, some neighbourhoods have too few distinct values for "
            f"degree {local.degree}; a larger span or a lower degree avoids this"
        )


def predict_rows(state: LoessState, newdata: Data | None, with_errors: bool, action: str) -> RowVector | NamedList:
    if newdata is None:
        x, label = present(state.per_row).points.x, state.rows.result
    else:
        frame = state.spec.new_frame(newdata, by_position=True).under(action)
        x, label = frame.predictor_array().T, frame.rows.result
    values, variances = surface_at(state.surface, x, with_errors)
    if variances is None:
        return label(values)
    scale, df = state.statistics.residual_scale, state.statistics.residual_df
    errors = label(scale * np.sqrt(variances))
    return NamedList({"fit": label(values), "se.fit": errors, "residual.scale": scale, "df": df})


def surface_at(surface: LoessSurface, x: np.ndarray, with_variances: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The surface, NaN where there is none, and if wanted its variances for errors of variance 1 / weight."""
    if not x.shape[1]:
        return np.empty(0), np.empty(0) if with_variances else None
    tree, at_vertices = surface.tree, surface.vertex_values
    usable = (~np.isnan(x) if tree is None else (x >= surface.ranges[0]) & (x <= surface.ranges[1])).all(axis=0)
    scaled, unusable = _scaled(surface.settings, surface.divisors, x), np.flatnonzero(~usable)
    if len(unusable):
        # A point of the fit stands in, which is quicker than moving all the others up.
        scaled[:, unusable] = _scaled(surface.settings, surface.divisors, surface.points.x[:, :1])
    if tree is None or at_vertices is None:
        values, variances = _direct(surface, scaled, with_variances)
    else:
        values = tree.blend(scaled, at_vertices)
        variances = _blended_variances(surface, tree, scaled) if with_variances else None
    values[unusable] = np.nan
    if variances is not None:
        variances[unusable] = np.nan
    return values, variances


def _direct(surface: LoessSurface, x: np.ndarray, with_variances: bool) -> tuple[np.ndarray, np.ndarray | None]:
    points, y = surface.points, present(surface.points.y)
    local, inverse_weights = local_regression(surface.settings, surface.divisors, points.x), _inverse(points.weights)
    if y.shape != points.weights.shape:
        raise ValueError("the response and the weights of this fit have been altered")

    def task(fits: LocalFits) -> np.ndarray:
        squared = [fits._replace(rows=fits.rows**2).apply(inverse_weights)] if with_variances else []
        return np.hstack([fits.apply(y), *squared])

    columns = np.concatenate(local.map_fits(task, points.weights * points.robustness, x.T.copy(), slopes=False))
    report_trouble(local)
    return columns[:, 0], columns[:, 1] if with_variances else None


def _inverse(weights: np.ndarray) -> np.ndarray:
    return 1 / np.where(weights > 0, weights, np.inf)


def _blended_variances(surface: LoessSurface, tree: KdTree, x: np.ndarray) -> np.ndarray:
    """The blend of any square root of the vertices' covariance has the variances as its rows' sums of squares."""
    local = local_regression(surface.settings, surface.divisors, surface.points.x)
    maps = InterpolatedSmoother(local, tree, surface.points.weights).dense()
    root: np.ndarray = maps.reshape(-1, surface.n_points)
    root *= np.sqrt(_inverse(surface.points.weights))
    if len(root) < min(surface.n_points, x.shape[1]):
        root = np.transpose(np.linalg.qr(root.T, mode="r"))
    root = np.ascontiguousarray(root).reshape(*maps.shape[:2], -1)
    blocks = (tree.blend(x[:, at].copy(), root) for at in row_blocks(x.shape[1], 1 + _BLOCK_VALUES // root.shape[2]))
    return np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
