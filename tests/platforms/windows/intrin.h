/* The intrinsics that the kernels and Cython use. */
#pragma once
unsigned char _BitScanForward64(unsigned long *, unsigned __int64);
long _InterlockedExchange(long volatile *, long), _InterlockedExchangeAdd(long volatile *, long);
long _InterlockedCompareExchange(long volatile *, long, long);
#define __cpuidex(r, leaf, part) __asm__("cpuid" : "=a"(r[0]), "=b"(r[1]), "=c"(r[2]), "=d"(r[3]) : "a"(leaf), "c"(part))
#define __cpuid(r, leaf) __cpuidex(r, leaf, 0)
#define _xgetbv(number) ({ unsigned low; __asm__("xgetbv" : "=a"(low) : "c"(number) : "edx"); low; })
