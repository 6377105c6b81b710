"""What a generalized linear model gives on a block of rows: at a point of its search, and with one mean for all."""

from dataclasses import dataclass
from functools import cached_property, partial
from types import ModuleType
from typing import Self

import numpy as np

from rflex.families.family import Family, Response
from rflex.linear.blocks import Block, Blocks, held_blocks
from rflex.linear.least_squares import linear_predictor
from rflex.numerics.kernels import load_kernel


def _logistic() -> ModuleType:
    return load_kernel("rflex.linear._logistic")


@dataclass
class Range:
    """The least and the greatest of some numbers. The sum of two is the range of all."""

    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(np.minimum.reduce(values), np.maximum.reduce(values))

    def __add__(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high))


@dataclass(eq=False)
class Point:
    """The means at some coefficients; or halfway between the response and `towards`; or else at the block's start."""

    family: Family
    coefficients: np.ndarray | None = None
    towards: float | None = None

    @property
    def is_logistic(self) -> bool:
        return self.family.is_binomial and self.family.is_canonical

    def start(self, response: Response) -> np.ndarray:
        return self.family.linkfun(response.mustart if self.towards is None else (response.y + self.towards) / 2)

    def means(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """eta and mu."""
        known = block.latest.get("means")
        if known is None or known[0] is not self:
            if self.coefficients is not None:
                eta = linear_predictor(block.x, self.coefficients, block.offset)
            else:
                eta = self.start(block.response) if block.etastart is None else block.etastart
            with np.errstate(all="ignore"):
                if self.is_logistic:
                    eta = np.ascontiguousarray(eta)
                    _logistic().means(eta, mu := np.exp(eta))
                else:
                    mu = self.family.link_function.curves.linkinv(eta)
            known = block.latest["means"] = self, eta, mu
        return known[1:]

    def deviance(self, block: Block) -> tuple[float, int]:
        """With 1 if some mean is invalid."""
        family, (eta, mu) = self.family, self.means(block)
        is_valid = family.keeps_means_valid or (family.valideta(eta) and family.validmu(mu))
        return _deviance(family, mu, block), int(not is_valid)

    def range(self, block: Block) -> Range:
        return Range.of(self.means(block)[1])

    def working(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """The response and the weights of a scoring step."""
        known = block.latest.get("working")
        if known is None or known[0] is not self:
            (eta, mu), (y, prior, _, _) = self.means(block), block.response
            linear = eta if block.offset is None else eta - block.offset
            with np.errstate(all="ignore"):
                if self.is_logistic:
                    working, weights = np.empty(len(y)), np.exp(eta)
                    _logistic().step(eta, mu, *map(np.ascontiguousarray, (y, prior)), linear, weights, working)
                else:
                    curves = self.family.link_function.curves
                    slope = mu if curves.mu_eta is curves.linkinv else curves.mu_eta(eta)
                    weights = prior * slope * slope / self.family.variance(mu)
                    working = linear + (y - mu) / slope
                    if np.count_nonzero(slope) < len(slope):
                        working[slope == 0] = 0
            known = block.latest["working"] = self, working, weights
        return known[1:]


class Baseline:
    """The model of one mean for all rows, whose deviance is the yardstick for others. It is fitted only if needed."""

    def __init__(self, blocks: Blocks[Block], family: Family) -> None:
        self.blocks, self.family = blocks, family

    @classmethod
    def of(cls, response: Response, family: Family) -> Self:
        return cls(held_blocks(Block(np.empty((len(response.y), 0)), response)), family)

    @cached_property
    def mean(self) -> float:
        total, weight = self.blocks.total(_weighted_sum)
        return total / weight

    @cached_property
    def deviance(self) -> float:
        return self.blocks.total(partial(_deviance, self.family, self.mean))

    def cautious_start(self) -> Point:
        """One that suits any unit of the response and the weights.

        R's lies almost on 0 and 1 if the weights are large, and near 0.1 if the counts are tiny, and its steps stray.
        """
        return Point(self.family, towards=self.mean)

    def is_better(self, deviance: float, other: float) -> bool:
        """Whether a deviance is below another by more than 1%, and by more than a perfect fit leaves."""
        is_lower = deviance < 0.99 * other - 1e-6 * self.deviance
        return is_lower and self.family.deviance_ranks_fits(self.blocks.total(_response_range).low)

    def has_settled(self, deviance: float, earlier: float, epsilon: float) -> bool:
        """R's test. Its 0.1 would pass any step if the weights or the response made all deviances tiny."""
        change, size = abs(deviance - earlier), abs(deviance)
        if not change / (size + 0.1) < epsilon:
            return False
        if change <= 100 * epsilon * size or (y := self.blocks.total(_response_range)).low == y.high:
            return True
        return not change > epsilon * (100 * size + 0.1 * self.deviance)


def _weighted_sum(block: Block) -> tuple[float, float]:
    y, weights, _, _ = block.response
    return float((weights * y).sum()), float(weights.sum())


def _deviance(family: Family, mu: np.ndarray | float, block: Block) -> float:
    y, prior, _, _ = block.response
    if not (family.is_binomial and block.is_binary):
        return float(family.dev_resids(y, mu, prior).sum())
    # -2 log of each outcome's probability, at a third of the work
    chances = 1 - y
    chances -= mu
    with np.errstate(all="ignore"):
        return -2 * float(prior @ np.log(np.abs(chances, out=chances), out=chances))


def _response_range(block: Block) -> Range:
    return Range.of(block.response.y)
