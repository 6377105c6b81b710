# For kernels, in place of libc.math's wherever the last bit can decide a result.

ctypedef double (*Unary)(double) noexcept nogil
ctypedef double (*Binary)(double, double) noexcept nogil

cdef Unary exp
cdef Unary log
cdef Binary pow
