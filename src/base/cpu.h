/* A second copy of a hot loop, for x86-64 processors with AVX2 and the bit instructions that came
 * with it. The choice is made by hand, as musl cannot load what `target_clones` makes. */
#ifndef HEAPDB_BASE_CPU_H
#define HEAPDB_BASE_CPU_H

#include <stdbool.h>

/* Set before `main`. Tests clear it to run the portable copies. */
extern bool cpu_has_avx2;

/* Compiles a function, and all that it calls in its file, for use only if `cpu_has_avx2`. The
 * file must be among the `avx2_objects` of local.mk. */
#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt"), flatten))
#else
#define FOR_AVX2
#endif

#endif
