#include "agent/word_packer.h"

#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

USE_FIRST_VERSION(pthread_once);

struct word_packer word_packer;

static bool processor_can_shuffle(void)
{
#if defined(__x86_64__)
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    return __get_cpuid(1, &eax, &ebx, &ecx, &edx) && (ecx & bit_SSSE3);
#elif defined(__aarch64__)
    return true;
#else
    return false;
#endif
}

static void fill_tables(void)
{
    for (unsigned left_out = 0; left_out <= UINT8_MAX; left_out++) {
        uint8_t size = 0;
        for (unsigned byte = 0; byte < PAIR_UNITS * 2; byte++)
            if (!(left_out >> byte / 2 & 1))
                word_packer.shuffles[left_out][size++] = (uint8_t)byte;
        word_packer.sizes[left_out] = size + 1;
    }
    for (unsigned wanted = 0; wanted < 4; wanted++)
        word_packer.unwanted_units[wanted] = (wanted & 1 ? 0 : 0x0f) | (wanted & 2 ? 0 : 0xf0);
    word_packer.can_shuffle = processor_can_shuffle();
}

void word_packer_prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_tables);
}

uint8_t *words_put_portably(uint8_t *at, const uint64_t *words, uint64_t wanted)
{
    for (; wanted; wanted >>= 2, words += 2) {
        uint64_t pair[2] = {wanted & 1 ? words[0] : 0, wanted & 2 ? words[1] : 0};
        uint8_t *head = at++;
        unsigned left_out = 0;
        for (unsigned i = 0; i < PAIR_UNITS; i++) {
            uint16_t unit = (uint16_t)(pair[i / 4] >> i % 4 * 16);
            memcpy(at, &unit, sizeof unit);
            at += sizeof unit * (unit != 0);
            left_out |= (unsigned)(unit == 0) << i;
        }
        *head = (uint8_t)left_out;
    }
    return at;
}
