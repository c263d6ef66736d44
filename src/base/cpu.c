#include "base/cpu.h"

bool cpu_has_avx2;

#ifdef __x86_64__
#include <cpuid.h>

__attribute__((constructor)) static void ask_processor(void)
{
    unsigned eax, ebx, ecx, edx;
    __builtin_cpu_init();
    /* Older compilers have no name for lzcnt. */
    bool has_lzcnt = __get_cpuid(0x80000001, &eax, &ebx, &ecx, &edx) && (ecx & bit_LZCNT);
    cpu_has_avx2 = has_lzcnt && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
                   __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}
#endif
