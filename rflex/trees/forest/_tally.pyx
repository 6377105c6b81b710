"""Running out-of-bag and test results, tree by tree.

A tree's predictions are one vector: the training rows, with NaN for those in its sample, and then the test rows.
"""

cimport cython
import numpy as np

from libc.math cimport NAN
from libc.stdint cimport int32_t, uint64_t

from rflex.trees.forest._draws cimport Draws, elect, own_draws, score_votes, skip


cdef class Tally:
    cdef int add_tree(self, const double* predictions, Draws* draws) except -1 nogil:
        if self.n_trees == self.max_trees:
            raise IndexError("the tally is full")
        self.count(predictions, draws)
        self.n_trees += 1
        return 0

    cdef void count(self, const double* predictions, Draws* draws) noexcept nogil:
        pass

    def add_trees(self, const double[:, ::1] predictions, uint64_t seed):
        """Add trees that were grown on streams of their own."""
        cdef Draws draws
        cdef Py_ssize_t tree
        if predictions.shape[1] != self.n_rows:
            raise ValueError("the predictions are for other rows")
        with nogil:
            for tree in range(predictions.shape[0]):
                draws = own_draws(~seed, self.n_trees)
                self.add_tree(&predictions[tree, 0], &draws)


@cython.final
cdef class RegressionTally(Tally):
    """`truth` is centred. `errors` gets the training and the test MSE after each tree."""

    cdef const double[::1] truth
    cdef Py_ssize_t n_training
    cdef bint corrects_bias
    cdef readonly double[::1] means, times
    cdef readonly double[:, ::1] errors
    cdef readonly double intercept, slope

    def __init__(self, truth, Py_ssize_t n_training, Py_ssize_t n_trees, bint corrects_bias):
        self.truth, self.n_training, self.corrects_bias = truth, n_training, corrects_bias
        self.n_rows, self.max_trees = len(truth), n_trees
        self.means, self.times = np.zeros((2, self.n_rows))
        self.errors = np.empty((n_trees, 2))
        self.intercept, self.slope = 0, 1

    cdef void count(self, const double* predictions, Draws* draws) noexcept nogil:
        cdef double* means = &self.means[0]
        cdef double* times = &self.times[0]
        cdef Py_ssize_t i
        cdef double mean
        for i in range(self.n_rows):
            mean = (times[i] * means[i] + predictions[i]) / (times[i] + 1)
            means[i] = mean if mean == mean else means[i]
            times[i] += 1.0 if mean == mean else 0.0
        if self.corrects_bias:
            self.fit_line()
        self.errors[self.n_trees, 0] = self.mean_squared_error(0, self.n_training)
        self.errors[self.n_trees, 1] = self.mean_squared_error(self.n_training, self.n_rows)

    cdef void fit_line(self) noexcept nogil:
        """Regress the response on the out-of-bag predictions."""
        cdef double n = 0, x_mean = 0, y_mean = 0, squares = 0, products = 0
        cdef Py_ssize_t i
        for i in range(self.n_training):
            if self.times[i] > 0:
                n += 1
                x_mean += self.means[i]
                y_mean += self.truth[i]
        x_mean /= n
        y_mean /= n
        for i in range(self.n_training):
            if self.times[i] > 0:
                squares += (self.means[i] - x_mean) * (self.means[i] - x_mean)
                products += (self.means[i] - x_mean) * (self.truth[i] - y_mean)
        self.slope = products / squares
        self.intercept = y_mean - self.slope * x_mean

    cdef double mean_squared_error(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef double total = 0, error
        cdef Py_ssize_t i, n = 0
        for i in range(start, stop):
            if self.times[i] > 0:
                error = self.truth[i] - (self.intercept + self.slope * self.means[i])
                total += error * error
                n += 1
        return total / n if n else NAN


@cython.final
cdef class VoteTally(Tally):
    """`truth` holds classes from 0. After each tree `errors` gets the overall and the classes' error rates, for the
    training and for the test rows. A row without a vote has the decision -1.
    """

    cdef const int32_t[::1] truth
    cdef const double[::1] cutoff
    cdef Py_ssize_t n_training, n_classes
    cdef bint has_equal_cutoffs
    cdef readonly double[:, ::1] votes
    cdef readonly int32_t[::1] times, decisions
    cdef readonly double[:, :, ::1] errors
    cdef int32_t[::1] voters
    # How many draws R's vote on a row makes, which only a new vote changes; -1 for a tie, whose draws decide.
    cdef int32_t[::1] n_draws
    cdef double[::1] scores
    cdef Py_ssize_t[:, ::1] n_voted, n_wrong

    def __init__(self, truth, Py_ssize_t n_training, Py_ssize_t n_trees, cutoff):
        self.truth, self.n_training, self.cutoff = truth, n_training, cutoff
        self.n_rows, self.max_trees, self.n_classes = len(truth), n_trees, len(cutoff)
        self.has_equal_cutoffs = cutoff.min() == cutoff.max()
        self.votes = np.zeros((self.n_rows, self.n_classes))
        self.times, self.voters, self.n_draws = np.zeros((3, self.n_rows), np.int32)
        self.decisions = np.full(self.n_rows, -1, np.int32)
        self.errors = np.empty((n_trees, 2, self.n_classes + 1))
        self.scores = np.empty(self.n_classes)
        self.n_voted, self.n_wrong = np.zeros((2, 2, self.n_classes), np.intp)

    cdef void count(self, const double* predictions, Draws* draws) noexcept nogil:
        # R votes on the test rows first.
        self.count_part(1, self.n_training, self.n_rows, predictions, draws)
        self.count_part(0, 0, self.n_training, predictions, draws)

    cdef void count_part(
        self, Py_ssize_t part, Py_ssize_t start, Py_ssize_t stop, const double* predictions, Draws* draws
    ) noexcept nogil:
        cdef int32_t* voters = &self.voters[0]
        cdef const int32_t* n_draws = &self.n_draws[0]
        cdef Py_ssize_t i, k, row, n_voters = 0, owed = 0, all_voted = 0, all_wrong = 0
        for row in range(start, stop):
            voters[n_voters] = <int32_t>row
            n_voters += predictions[row] == predictions[row]
        for i in range(n_voters):
            row = voters[i]
            self.votes[row, <Py_ssize_t>predictions[row]] += 1
            self.times[row] += 1
            self.recount(part, row)
        for row in range(start, stop):
            if n_draws[row] >= 0:
                owed += n_draws[row]
            else:
                skip(draws, owed)
                owed = 0
                self.decide(part, row, elect(self.score(row), self.n_classes, draws))
        skip(draws, owed)
        for k in range(self.n_classes):
            self.errors[self.n_trees, part, k + 1] = <double>self.n_wrong[part, k] / self.n_voted[part, k]
            all_voted += self.n_voted[part, k]
            all_wrong += self.n_wrong[part, k]
        self.errors[self.n_trees, part, 0] = <double>all_wrong / all_voted

    cdef inline const double* score(self, Py_ssize_t row) noexcept nogil:
        if self.has_equal_cutoffs:
            return &self.votes[row, 0]  # which compare as their scores do
        score_votes(&self.votes[row, 0], self.times[row], &self.cutoff[0], self.n_classes, &self.scores[0])
        return &self.scores[0]

    cdef inline void recount(self, Py_ssize_t part, Py_ssize_t row) noexcept nogil:
        cdef const double* scores = self.score(row)
        cdef double leader = 0
        cdef int32_t k, winner = 0, last_tie = 0, n_draws = 0
        for k in range(self.n_classes):
            n_draws += scores[k] >= leader
            winner = max(winner, k * (scores[k] > leader))
            last_tie = max(last_tie, k * (scores[k] >= leader))
            leader = max(leader, scores[k])
        self.n_draws[row] = -1 if last_tie > winner else n_draws
        self.decide(part, row, winner)

    cdef inline void decide(self, Py_ssize_t part, Py_ssize_t row, int32_t decision) noexcept nogil:
        cdef int32_t truth = self.truth[row], before = self.decisions[row]
        if decision != before:
            self.n_voted[part, truth] += before < 0
            self.n_wrong[part, truth] += <int>(decision != truth) - <int>(before >= 0 and before != truth)
            self.decisions[row] = decision
