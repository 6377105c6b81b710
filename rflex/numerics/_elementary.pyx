"""R's elementary functions. numpy's and the platform's differ in the last bit, which nets and trees amplify."""

from libc cimport math

import numpy as np

from rflex.numerics.kernels import load_kernel


cdef size_t address(Unary function) noexcept:
    return <size_t>function


# The second group is the platform's own.
cdef dict ADDRESSES = load_kernel("rflex.numerics._elementary_code").ADDRESSES | {
    "expm1": address(math.expm1), "sin": address(math.sin), "cos": address(math.cos), "tan": address(math.tan),
    "asin": address(math.asin), "acos": address(math.acos), "atan": address(math.atan),
    "sinh": address(math.sinh), "cosh": address(math.cosh), "tanh": address(math.tanh),
}
UNARY_FUNCTIONS = tuple(name for name in ADDRESSES if name != "pow")

exp = <Unary><size_t>ADDRESSES["exp"]
log = <Unary><size_t>ADDRESSES["log"]
pow = <Binary><size_t>ADDRESSES["pow"]


def elementary(str name, values):
    """One of `UNARY_FUNCTIONS`, of each value."""
    result = np.array(values, dtype=np.float64, order="C")
    cdef double[::1] cells = result.reshape(-1)
    cdef Unary function = <Unary><size_t>ADDRESSES[name]
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            cells[i] = function(cells[i])
    return result


def power(bases, exponents):
    """R's `^`, for which a square is one multiplication."""
    bases, exponents = np.broadcast_arrays(bases, exponents)
    result = np.array(bases, dtype=np.float64, order="C")
    cdef double[::1] cells = result.reshape(-1)
    cdef const double[:] raised = exponents.reshape(-1)
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            cells[i] = cells[i] * cells[i] if raised[i] == 2 else pow(cells[i], raised[i])
    return result
