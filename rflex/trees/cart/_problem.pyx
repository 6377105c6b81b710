"""The data and limits of one fit, as the kernels read them."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free

from rflex.trees.cart._records cimport FEW_CLASSES, POISSON, Data, has_classes, resized

import numpy as np


cdef class Problem:
    """What all the trees of one fit share. `x`, `order` and `incomplete` are as `order_rows` leaves them."""

    def __init__(
        self, const double[:, ::1] x, int32_t[:, ::1] order, const int32_t[::1] n_levels,
        const uint8_t[::1] incomplete, const double[::1] cost, response, control,
    ):
        cdef Data* data = &self.data
        cdef int i
        cdef double total = 0
        self.arrays = [x, order, n_levels, incomplete, cost]
        self.incomplete = &incomplete[0]
        data.rule, data.width, self.shrink = response.rule, response.width, response.shrink
        data.n_predictors, data.n_rows = x.shape[0], x.shape[1]
        data.x, self.order, data.n_levels, self.cost = &x[0, 0], &order[0, 0], &n_levels[0], &cost[0]
        data.y, data.exposure = held(self, response.y), held(self, response.exposure)
        data.weight, data.mass = held(self, response.weights), held(self, response.mass)
        data.amount, data.loss = held(self, response.amount), held(self, response.loss)
        data.class_mass, data.class_scale = held(self, response.class_mass), held(self, response.class_scale)
        data.minbucket = max(1, min(control["minbucket"], data.n_rows))
        self.minsplit = min(control["minsplit"], data.n_rows + 1)
        self.maxcompete = min(control["maxcompete"], data.n_predictors + 2)
        self.maxsurrogate = min(control["maxsurrogate"], data.n_predictors + 2)
        self.usesurrogate, self.surrogatestyle = control["usesurrogate"], control["surrogatestyle"]
        self.maxdepth = control["maxdepth"]
        self.n_tallies = data.width + 1 if has_classes(data) else data.rule == POISSON

        self.first_level = <Py_ssize_t*>resized(NULL, (data.n_predictors + 1) * sizeof(Py_ssize_t))
        self.first_level[0] = 0
        for i in range(data.n_predictors):
            self.first_level[i + 1] = self.first_level[i] + n_levels[i]
            self.most_levels = max(self.most_levels, n_levels[i])
            self.has_costs |= cost[i] != 1
        data.unit_weights, self.least_mass = True, INFINITY
        for i in range(data.n_rows):
            data.unit_weights &= data.weight[i] == 1
            data.zero_weights |= data.weight[i] == 0
            total += data.mass[i]
            if data.weight[i] > 0:
                self.least_mass = min(self.least_mass, data.mass[i])
        # R finds a side's mass by subtraction, so the lightest row sets the relative error of an improvement.
        self.slack = 1e-9 + 1e-14 * total / self.least_mass
        cdef const int32_t[::1] classes
        if has_classes(data):
            classes = response.classes
            self.arrays.append(classes)
            data.classes, data.unit_loss = &classes[0], response.unit_loss
            if data.unit_weights and data.width <= FEW_CLASSES:
                data.lane = self.lane = <uint8_t*>resized(NULL, data.n_rows)
                for i in range(data.n_rows):
                    self.lane[i] = 8 * classes[i]

    def __dealloc__(self):
        free(self.first_level)
        free(self.lane)


def expected_losses(const double[:, :] loss, const double[:] prior):
    """Each true class's losses times its prior, and their total, summed in R's order; and whether each loss is 1."""
    cdef Py_ssize_t true, predicted, n = prior.shape[0]
    if loss.shape[0] != n or loss.shape[1] != n:
        raise ValueError("the tree's priors and losses do not fit together; were they edited?")
    by_class = np.empty(n)
    cdef double[::1] sums = by_class
    cdef double total = 0, subtotal
    cdef bint is_unit = True
    for true in range(n):
        subtotal = 0
        for predicted in range(n):
            subtotal += loss[true, predicted] * prior[true]
            total += loss[true, predicted] * prior[true]
            is_unit &= loss[true, predicted] == (true != predicted)
        sums[true] = subtotal
    return by_class, total, is_unit


cdef const double* held(Problem problem, const double[::1] values) except? NULL:
    if values is None:
        return NULL
    problem.arrays.append(values)
    return &values[0]
