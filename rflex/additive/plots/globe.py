"""A smooth on the sphere, as one hemisphere looks from far away."""

from dataclasses import dataclass

import numpy as np

from rflex.additive.plots.panels import Panel, Request, panel_label
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.sphere import unit_vectors
from rflex.columns.column import Column


@dataclass(frozen=True, eq=False)
class Globe(Panel):
    """`fit[i, j]` is at x[i] and y[j] of the unit disc. `raw` and `graticule` are points of it, or NaN if hidden."""

    kind = "globe"
    x: np.ndarray
    y: np.ndarray
    raw: np.ndarray | None
    graticule: np.ndarray


def globe_panel(request: Request, smooth: Smooth, theta: float, phi: float) -> Globe:
    """The view from above the north pole, once the globe is tipped away by `phi` and then to the right by `theta`."""
    fit, axis = request.fit, np.linspace(-1, 1, 3 * request.n2)
    turn, tip = np.radians(theta), np.arcsin(np.sin(np.radians(phi)))
    right = np.array([np.cos(turn), np.sin(turn) * np.sin(tip), np.sin(turn) * np.cos(tip)])
    up = np.array([0, -np.cos(tip), np.sin(tip)])
    towards = np.cross(up, right)

    def seen(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        points = unit_vectors(latitude.ravel(), longitude.ravel()).T
        return np.where((points @ towards >= 0)[:, None], points @ np.column_stack([right, up]), np.nan)

    nodes = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    depth = 1 - np.square(nodes).sum(axis=1)
    raw = seen(*(fit.covariates[expr].values for expr in smooth.covariates)) if fit.has_rows else None
    is_shown = depth >= 0
    east, front, north = (np.column_stack([nodes[is_shown], np.sqrt(depth[is_shown])]) @ [right, up, towards]).T
    places = [Column(np.degrees(np.arctan2(*pair))) for pair in ((north, np.hypot(east, front)), (east, front))]
    values = np.full(len(nodes), np.nan)
    values[is_shown] = smooth.basis.times(places, smooth.basis_coefficients(fit.coefficients))
    steps, sweep = np.meshgrid(np.arange(-90, 90, 15.0), np.append(np.arange(-180, 181, 2.0), np.nan), indexing="ij")
    graticule = np.vstack([seen(steps, sweep), seen(sweep, steps)])
    return Globe(panel_label(fit, smooth), values.reshape(len(axis), -1), axis, axis, raw, graticule)
