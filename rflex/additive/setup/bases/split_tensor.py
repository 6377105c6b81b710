"""t2(): tensor products split into blocks with a ridge penalty each (Wood, Scheipl and Faraway 2013)."""

import itertools

import numpy as np

from rflex.additive.setup.bases.algebra import penalty_eigenpairs, remap, rows_of, summarise
from rflex.additive.setup.bases.tensor import construct_margins, product_of
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.spec import SmoothSpec


def construct_t2(spec: SmoothSpec, covariates: Covariates) -> Construction:
    margins = construct_margins(spec, covariates)
    for made, own in margins:
        remap(made, _separating_change(made, own))
    product = product_of(spec, margins)
    sizes, ranks = [made.basis.size for made, _ in margins], [made.ranks[0] for made, _ in margins]
    columns = np.arange(product.basis.size).reshape(sizes)
    blocks = {
        name: columns[parts].ravel()
        for name, parts in named_blocks(sizes, ranks, spec.full)
        if spec.orders is None or name.count("r") in spec.orders
    }
    if not blocks:
        raise ValueError(f"{spec.label}: ord leaves none of the term's blocks")
    remap(product, np.eye(product.basis.size)[:, np.concatenate(list(blocks.values()))])
    owners = np.repeat(np.arange(len(blocks)), [len(block) for block in blocks.values()])
    product.penalty_names = [name for name in blocks if "r" in name]
    penalised = [owners == position for position in range(len(product.penalty_names))]
    product.penalties = [np.diag(block.astype(np.float64)) for block in penalised]
    product.ranks = [int(block.sum()) for block in penalised]
    is_null = owners == len(product.penalty_names)
    product.null_dim, product.centred = int(is_null.sum()), bool(is_null.any())
    product.is_split = True
    if product.centred:
        product.column_means, product.row_norm = summarise(product, covariates)
        product.fitting_constraint = np.where(is_null, product.column_means, 0.0)
    return product


def _separating_change(made: Construction, covariates: Covariates) -> np.ndarray:
    """The change of basis that leaves columns with an identity penalty, then the constant, then other null columns."""
    rows, (rank,) = rows_of(made, covariates), made.ranks
    values, change = penalty_eigenpairs(made.penalties[0], rank)
    change[:, :rank] /= np.sqrt(values[:rank])
    lengths = np.square(rows @ change).sum(axis=0)
    change[:, rank:] *= np.sqrt(lengths[:rank].mean() / lengths[rank:])
    if len(change) - rank > 1:
        null = rows @ change[:, rank:]
        null -= null.mean(axis=0)
        change[:, rank:] = change[:, rank:] @ np.linalg.eigh(null.T @ null)[1]
    return change / np.sqrt(np.square(rows @ change).mean())


def named_blocks(sizes: list[int], ranks: list[int], full: bool) -> list[tuple[str, tuple[slice, ...]]]:
    """The name of each block and its part of each margin. The unpenalised block, if any, is last."""
    blocks: list[tuple[str, tuple[slice, ...]]] = []
    for reversed_letters in itertools.product(
        *("rn"[: 1 + (size > rank)] for size, rank in zip(sizes[::-1], ranks[::-1]))
    ):
        letters = reversed_letters[::-1]
        choices = []
        for letter, size, rank in zip(letters, sizes, ranks):
            if letter == "r":
                choices.append([("r", slice(rank))])
            elif full and "r" in letters:
                choices.append([(str(i - rank + 1), slice(i, i + 1)) for i in range(rank, size)])
            else:
                choices.append([("n", slice(rank, size))])
        for chosen in itertools.product(*choices):
            blocks.append(("".join(name for name, _ in chosen), tuple(part for _, part in chosen)))
    return blocks
