#include "agent/coreclr/snapshot/heap_sample.h"

#include <unistd.h>

#include "agent/child.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/snapshot/residency.h"
#include "clr/types.h"

enum { SAMPLED_PAGES = 400, SAMPLE_WORDS = 512, MAX_CLASS_CHECKS = 20000, CACHE_SIZE = 1024 };
#define CLASS_DISTANCE (UINT64_C(4) << 30)

struct sampler {
    struct own_memory memory;
    uintptr_t runtime_address;
    uint64_t stride, resident_pages, objects;
    int class_checks;
    struct checked_word {
        uintptr_t word;
        struct method_table class; /* zeroed if the word is none */
    } cache[CACHE_SIZE];
};

/* The size of the object that would start at `words`, or 0. Reads two words. */
static uint64_t apparent_size(struct sampler *sampler, const uintptr_t *words)
{
    uintptr_t word = words[0];
    if (word % 8 || word - sampler->runtime_address + CLASS_DISTANCE > 2 * CLASS_DISTANCE)
        return 0;
    struct checked_word *checked = &sampler->cache[word / 8 % CACHE_SIZE];
    if (checked->word != word) {
        *checked = (struct checked_word){.word = word};
        if (sampler->class_checks++ < MAX_CLASS_CHECKS &&
            clr_class_shared_part(&sampler->memory.clr, word))
            clr_read(&sampler->memory.clr, word, &checked->class, sizeof checked->class);
    }
    return object_stride(object_size((uintptr_t)words, &checked->class));
}

static void sample_page(struct sampler *sampler, uintptr_t page)
{
    uintptr_t words[SAMPLE_WORDS + 1] = {0};
    if (!clr_read(&sampler->memory.clr, page, words, SAMPLE_WORDS * sizeof *words))
        return;
    for (size_t at = 0; at < SAMPLE_WORDS; at++) {
        /* The runtime's own tables also hold classes, but not a size apart. */
        uint64_t size = apparent_size(sampler, words + at), next = at + size / sizeof *words;
        sampler->objects += size && (next >= SAMPLE_WORDS || apparent_size(sampler, words + next));
    }
}

static void on_resident_page(void *context, uintptr_t page)
{
    struct sampler *sampler = context;
    if (++sampler->resident_pages % sampler->stride == 0)
        sample_page(sampler, page);
}

bool heap_sample_count(const struct clr_layout *layout, uintptr_t runtime_address,
                       uint64_t *object_count)
{
    uint64_t page_size = (uint64_t)getpagesize();
    /* The stride is odd, so as not to fall in step with the GC's regions. */
    struct sampler sampler = {.runtime_address = runtime_address,
                              .stride = (anonymous_memory() / page_size / SAMPLED_PAGES) | 1};
    if (!clr_knows(layout, PART_TYPES) || !own_memory_open(&sampler.memory, layout))
        return false;
    bool is_sampled = residency_visit(on_resident_page, &sampler);
    own_memory_close(&sampler.memory);
    *object_count =
        sampler.objects * sampler.stride * page_size / (SAMPLE_WORDS * sizeof(uintptr_t));
    return is_sampled;
}
