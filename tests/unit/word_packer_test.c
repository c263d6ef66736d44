#include <string.h>

#include "agent/word_packer.h"
#include "suite.h"

enum { WORD_COUNT = 32, ROOM = (WORD_COUNT / 2 + 1) * PAIR_MAX_SIZE };

static void a_pair_goes_without_its_zero_units(void)
{
    static const uint64_t words[] = {0x0102000000000304, 0x5a5a, 0x00ff0000};
    static const uint8_t expected[] = {0xf6, 4, 3, 2, 1, 0xfd, 0xff, 0};
    uint8_t bytes[ROOM];
    CU_ASSERT(words_put_portably(bytes, words, 5) == bytes + sizeof expected);
    CU_ASSERT(memcmp(bytes, expected, sizeof expected) == 0);
}

static bool reads_back(const uint8_t *at, const uint8_t *end, const uint64_t *words,
                       uint64_t wanted)
{
    for (; wanted; wanted >>= 2, words += 2, at += pair_size(at)) {
        uint64_t pair[2];
        pair_get(at, pair);
        if (pair[0] != (wanted & 1 ? words[0] : 0) || pair[1] != (wanted & 2 ? words[1] : 0))
            return false;
    }
    return at == end;
}

static void each_writer_sends_the_wanted_words_alone(void)
{
    uint64_t seed = 1, words[WORD_COUNT];
    uint8_t bytes[ROOM] = {0}, habits[WORD_COUNT / 2];
    word_packer_prepare();
    for (unsigned trial = 0; trial < 2000; trial++) {
        unsigned count = trial / 4 % (WORD_COUNT + 1);
        uint64_t all = (UINT64_C(1) << count) - 1, wanted = seeded_random(&seed) & all;
        for (size_t i = 0; i < WORD_COUNT; i++) {
            uint64_t shifts = seeded_random(&seed);
            words[i] = seeded_random(&seed) >> shifts % 64 << shifts / 64 % 64;
        }
        if (trial % 4 == 0)
            memset(habits, PAIR_OF_ZEROS, sizeof habits);
        CU_ASSERT(reads_back(bytes, words_put_portably(bytes, words, wanted), words, wanted));
        if (!word_packer.can_shuffle)
            continue;
        CU_ASSERT(reads_back(bytes, words_put(bytes, words, wanted), words, wanted));
        CU_ASSERT(reads_back(bytes, words_put_blindly(bytes, words, wanted), words, wanted));
        CU_ASSERT(reads_back(bytes, words_put_all(bytes, words, count), words, all));
        CU_ASSERT(reads_back(bytes, words_put_by_habit(bytes, words, all, habits), words, all));
    }
}

CU_TestInfo word_packer_tests[] = {
    {"a pair goes without its zero units", a_pair_goes_without_its_zero_units},
    {"each writer sends the wanted words alone", each_writer_sends_the_wanted_words_alone},
    CU_TEST_INFO_NULL,
};
