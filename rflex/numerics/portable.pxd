from libc.stdint cimport uint64_t


cdef extern from "portable.h" nogil:
    ctypedef double* out_ptr "rflex_out"
    ctypedef const double* in_ptr "rflex_in"
    ctypedef double lanes "rflex_lanes"
    enum:
        LANES "RFLEX_LANES"
    int vector_level "rflex_vector_level" ()
    void prefetch "rflex_prefetch" (const void* address)
    int trailing_zeros "rflex_trailing_zeros" (uint64_t word)
    int popcount "rflex_popcount" (uint64_t word)
    const bint HAS_FMA "rflex_has_fma"


cdef inline lanes broadcast(double value) noexcept nogil:
    cdef double[LANES] copies
    cdef int i
    for i in range(LANES):
        copies[i] = value
    return (<lanes*>copies)[0]
