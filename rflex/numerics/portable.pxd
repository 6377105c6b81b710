from libc.stdint cimport uint64_t


cdef extern from "portable.h" nogil:
    ctypedef double* out_ptr "rflex_out"
    ctypedef const double* in_ptr "rflex_in"
    ctypedef double lanes "rflex_lanes"
    enum:
        LANES "RFLEX_LANES"
        HAS_FMA "RFLEX_HAS_FMA"
    int vector_level "rflex_vector_level" ()
    void prefetch "rflex_prefetch" (const void* address)
    int trailing_zeros "rflex_trailing_zeros" (uint64_t word)
    int popcount "rflex_popcount" (uint64_t word)
    const bint HAS_FMA "rflex_has_fma"
