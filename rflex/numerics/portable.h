/* Every compiler-specific line of the kernels. */
#ifndef RFLEX_PORTABLE_H
#define RFLEX_PORTABLE_H

#include <stdint.h>
#if defined(_MSC_VER)
#include <intrin.h>
#endif

/* The widest vectors that both processor and system support: 0 for the baseline, 1 for AVX2, 2 for AVX-512. */
static inline int rflex_vector_level(void) {
#if defined(__GNUC__) && defined(__x86_64__)
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2"))) return 0;
    return 1 + (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw"));
#elif defined(_MSC_VER) && defined(_M_X64)
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    if ((basic[2] & 0x08001000) != 0x08001000 || (_xgetbv(0) & 0x6) != 0x6 || (extended[1] & 0x120) != 0x120) return 0;
    return 1 + ((_xgetbv(0) & 0xE0) == 0xE0 && ((unsigned)extended[1] & 0xC0030000u) == 0xC0030000u);
#else
    return 0;
#endif
}

/* Whether fma() is one instruction in this build. */
#if defined(__FP_FAST_FMA) || defined(__AVX2__) || defined(__aarch64__)
#define rflex_has_fma 1
#else
#define rflex_has_fma 0
#endif

/* Pointers that alias no other argument, which lets the compiler vectorise a loop without run-time checks. */
typedef double *__restrict rflex_out;
typedef const double *__restrict rflex_in;

/* The doubles of one register, at any address, for loops that must keep their sums in registers. Arithmetic works lane
   by lane, and a double beside it is broadcast. */
#if defined(__GNUC__)
#if defined(__AVX512F__)
#define RFLEX_LANES 8
#elif defined(__AVX__)
#define RFLEX_LANES 4
#else
#define RFLEX_LANES 2
#endif
typedef double rflex_lanes __attribute__((vector_size(8 * RFLEX_LANES), aligned(8), may_alias));
#else
#define RFLEX_LANES 1
typedef double rflex_lanes;
#endif

#if defined(__GNUC__)
#define rflex_prefetch(address) __builtin_prefetch(address)
#define rflex_trailing_zeros(word) __builtin_ctzll(word)
#define rflex_popcount(word) __builtin_popcountll(word)
#else
#define rflex_prefetch(address) ((void)(address))
static inline int rflex_trailing_zeros(uint64_t word) {
    unsigned long position;
    _BitScanForward64(&position, word);
    return (int)position;
}
static inline int rflex_popcount(uint64_t word) {
    int count = 0;
    for (; word; word &= word - 1) count++;
    return count;
}
#endif

#endif
