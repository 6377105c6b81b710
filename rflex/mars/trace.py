"""The log that `trace=` prints."""

from collections.abc import Sequence

import numpy as np

from rflex.design.frame import ModelFrame
from rflex.mars import outcome
from rflex.mars._parents import knot_grid
from rflex.mars.arguments import expand_response
from rflex.mars.glms import GlmProblem
from rflex.mars.outcome import Step
from rflex.mars.problem import Settings, explained
from rflex.mars.report import counted, termination_text, values_text
from rflex.mars.state import EarthState

_STEP_HEADER = "         GRSq    RSq     DeltaRSq Pred     PredName         Cut  Terms   Par Deg"


def passes_text(
    state: EarthState,
    glm: GlmProblem | None,
    settings: Settings,
    steps: Sequence[Step] | None,
    level: float,
    whole: ModelFrame | None,
) -> str:
    """`steps` is None if there was no forward pass. `whole` is the frame before any subset was taken."""
    mars, (p, n), names, responses = state.mars, state.problem.x.shape, state.coding.names, state.response_names
    x, y, weights = state.problem.x, state.problem.y, state.problem.weights
    if whole and whole.response is not None and whole.spec.types == state.spec.types:
        x, y = state.coding.matrix(whole).T, expand_response(whole.response)
        weights = None if weights is None else whole.weights
    lines = [_shape_line("x", x, names), _shape_line("y", y, responses)]
    if glm and glm.is_pair:
        pair = " and ".join(state.response_type.names)
        lines[1:] = [
            _shape_line("y", glm.y, state.response_type.names),
            *_pair_weight_lines(state.problem.weights, glm.weights, level),
            f"Response columns {pair} are a binomial pair ({glm.y.sum():g} obs in total)",
            _shape_line("yfrac", state.problem.y, responses),
        ]
    elif weights is not None:
        lines.append(f"{'earth and glm ' * bool(glm)}weights[{len(weights)}]: {values_text(weights, 4, 60)}")
    if whole:
        lines.append(f"{n} cases after taking subset")
    if steps is not None:
        if settings.linear_only.any() and level >= 2:
            linear = " ".join(f"{j + 1}={names[j]}" for j in np.flatnonzero(settings.linear_only))
            lines.append(f"Linear predictors {linear}")
        lines += _forward_lines(state, settings, steps, level)
    if level >= 2 and (len(responses) > 1 or len(mars.dirs) <= 2):
        cause = "this is a multiple response model" if len(responses) > 1 else "ncol(bx) <= 2"
        lines.append(f"Using EvalSubsetsUsingXtx (rather than leaps) because {cause}")
    if level >= 3:
        lines += _subset_lines(state)
    grsq, rsq = state.measures(mars.selected)[-1, 2:]
    method = "backward" if state.pruning_method == "cv" else state.pruning_method
    lines.append(
        f"Prune {method} penalty {state.penalty:g} nprune {state.max_selected or 'null'}: "
        f"selected {len(mars.selected)} of {len(mars.dirs)} terms, and {mars.used_predictors().sum()} of {p} preds"
    )
    return "\n".join([*lines, f"After pruning pass GRSq {grsq:.3g} RSq {rsq:.3g}"])


def _pair_weight_lines(used: np.ndarray | None, given: np.ndarray | None, level: float) -> list[str]:
    if used is None:
        return ["earth and glm: unweighted"]
    lines = [f"weights used by earth internally: {values_text(used, 4, 50)}"]
    if level >= 2:
        shown = "NULL" if given is None else values_text(given, 4, 30)
        lines.append(f"weights passed to glm (which will adjust by rowsums): {shown}")
    return lines


def _shape_line(label: str, values: np.ndarray, names: Sequence[str]) -> str:
    shape = f"{label}[{values.shape[1]},{len(values)}] with colname"
    if len(values) == 1:
        return f"{shape} {names[0]}, and values {values_text(values[0], 4, 32)}"
    line = f"{shape}s {' '.join(names)}"
    return line if len(line) <= 80 else line[:77] + "..."


def _size(n_values: int) -> str:
    size = 8 * n_values
    power = min(3, (len(str(size)) - 1) // 3)
    return f"{size / 1024**power:.3g} {('Bytes', 'kB', 'MB', 'GB')[power]}" if power else f"{size} Bytes"


def _forward_lines(state: EarthState, settings: Settings, steps: Sequence[Step], level: float) -> list[str]:
    p, n, termcond = len(state.problem.x), state.problem.n_counted, state.mars.termcond
    kept = steps if termcond in (outcome.HIGH_RSQ, outcome.REACHED_NK) else steps[:-1]
    slots, used = 1 + 2 * len(kept), 1 + sum(step.n_added for step in kept)
    count = counted(slots) + (f", {counted(used)} used" if used < slots else "")
    if level >= 2:
        end, spacing, _ = knot_grid(settings, n, p, n, True)
        sizes = f"x[{n},{p}] {_size(n * p)}   bx[{n},{state.max_terms}] {_size(n * state.max_terms)}"
        weighted = " weighted" * (state.problem.weights is not None)
        lines = [f"Forward pass: minspan {spacing} endspan {end}   {sizes}{weighted}", "", _STEP_HEADER]
        lines += ["1      0.0000 0.0000                    (Intercept)", *_step_lines(state, steps), ""]
    else:
        lines = ["Forward pass term 1"]
        for number in range(2, 2 * len(steps) + 1, 2):
            lines[-1] += ", \n     " + str(number) if number % 30 == 0 else f", {number}"
    last = steps[-1] if steps else Step(0, 0, 0, None, 0, 0, False, False, 0)
    ending = {
        outcome.NK_TOO_SMALL: f"Reached maximum number of terms {state.max_terms}",
        outcome.GRSQ_INFINITE: f"GRSq -Inf at {count}",
        outcome.GRSQ_LOW: f"Reached minimum GRSq -10 at {count} (GRSq {last.grsq:.2g})",
        outcome.SMALL_CHANGE: f"RSq changed by less than {state.threshold:g} at {count} (DeltaRSq {last.change:.2g})",
        outcome.HIGH_RSQ: f"Reached maximum RSq {1 - state.threshold:.4f} at {count} (RSq {last.rsq:.4f})",
        outcome.NOTHING_FOUND: f"No new term increases RSq (perhaps reached numerical limits) at {count}",
    }.get(termcond) or termination_text(state)
    lines += [ending, f"After forward pass GRSq {last.grsq:.3f} RSq {last.rsq:.3f}"]
    lines += [f"Forward pass complete: {count}"] * (level >= 2)
    lines += [""] * (level >= 3)
    if (removed := used - len(state.mars.dirs)) > 0:
        lines.append(f"Fixed rank deficient bx by removing {counted(removed)}, {counted(used - removed)} remain")
    return lines


def _step_lines(state: EarthState, steps: Sequence[Step]) -> list[str]:
    lines, count = [], 1
    for position, step in enumerate(steps):
        line = f"{2 * position + 2:<4}{step.grsq:9.4f} {step.rsq:6.4f} {step.change:12.4g} "
        if step.factor is None:
            line += "   -" + " " * 39
        else:
            predictor, _, knot = step.factor
            terms = f"{count + 1:<3} {count + 2 if step.is_pair else '':<3}"
            line += f"{predictor + 1:4} {state.coding.names[predictor][:12]:>12} {knot:11.5g}{' <'[step.is_linear]} "
            line += f"{terms} {step.parent_slot + 1 if step.parent_slot else '':>3} {step.degree:3} "
            count += 1 + step.is_pair
        lines.append(line)
    if steps:
        lines[-1] += {
            outcome.GRSQ_INFINITE: "reject (negative GRSq)",
            outcome.GRSQ_LOW: "reject (negative GRSq)",
            outcome.HIGH_RSQ: "final (max RSq)",
            outcome.REACHED_NK: f"final (reached nk {state.max_terms})",
        }.get(
            state.mars.termcond if steps[-1].factor else 0,
            "reject (small DeltaRSq)" if steps[-1].factor else "reject (no DeltaRsq)",
        )
    return lines


def _subset_lines(state: EarthState) -> list[str]:
    mars, previous = state.mars, 0.0
    lines = ["Subset size        GRSq     RSq  DeltaGRSq nPreds"]
    gcvs, rss = mars.gcv_per_subset.tolist(), mars.rss_per_subset.tolist()
    for size in range(1, len(rss) + 1):
        grsq, rsq = explained(gcvs[size - 1], gcvs[0]), explained(rss[size - 1], rss[0])
        mark, used = "chosen" * (size == len(mars.selected)), mars.used_predictors(mars.subset(size)).sum()
        lines.append(f"{mark:6} {size:4} {grsq:11.4f} {rsq:7.4f} {grsq - previous:10.4f} {used:6}  ")
        previous = grsq
    return [*lines, ""]


def print_later_stages(state: EarthState, level: float) -> None:
    if state.glm and level >= 1:
        for name, (_, null_df, _, df, ratio, _, iterations, _) in zip(state.response_names, state.glm.fits.statistics):
            print(f"GLM {name} devratio {ratio:.2f} dof {df:.0f}/{null_df:.0f} iters {iterations:.0f}")
    if state.validation and state.validation.tables:
        grsq, rsq = (f"{value:.3f}" for value in state.selected_measures[-1, 2:])
        title = f'Model with pmethod="{state.pruning_method}": GRSq {grsq} RSq {rsq} nterms {len(state.mars.selected)}'
        print("" if level >= 1 else "\n" * (len(state.response_names) > 1) + title)
        print("\n".join(_fold_lines(state)), end="\n\n")


def _fold_lines(state: EarthState) -> list[str]:
    validation, is_nonzero = state.validation, state.problem.y != 0
    assert validation is not None
    scores, width, is_many = validation.tables["rsq"], len(str(is_nonzero.shape[1])), len(is_nonzero) > 1
    label_width = 13 if validation.n_repeats > 1 else 10

    def opening(label: str, rsq: np.ndarray) -> str:
        text = f"{label:{label_width}} CVRSq {rsq[-1]:6.3f}"
        each = "".join(f" {value:6.3f} " for value in rsq[:-1])
        return f"\n{text}   Per response CVRSq{each}\n{' ' * (label_width + 12)}" if is_many else text

    def share(label: str, marked: np.ndarray) -> str:
        counts = "".join(f"{count:{width}}" for count in marked.sum(axis=1))
        return f"   {label} {counts}" + ("" if is_many else f" {100 * marked.mean():2.0f}%")

    lines = []
    for number, name in enumerate(validation.fold_names):
        repeat, dot, fold = name.removeprefix("fold").rpartition(".")
        is_out, label = validation.held_out(number), f"CV fold {repeat.rjust(2 * len(dot))}{dot}{fold}"
        size = f"   n.oof {(~is_out).sum():{width}} {100 * is_out.mean():2.0f}%"
        counts = share("n.infold.nz", is_nonzero[:, ~is_out]) + share("n.oof.nz", is_nonzero[:, is_out])
        lines.append(opening(label, scores[number]) + size + counts)
    return [*lines, opening("CV all", scores[-1]) + " " * (width + 13) + share("n.infold.nz", is_nonzero)]
