#include "agent/coreclr/heap_sample.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/coreclr/object_layout.h"
#include "agent/peek.h"
#include "agent/system.h"

enum { SAMPLED_PAGES = 400, SAMPLE_WORDS = 512, MAX_CLASS_CHECKS = 20000, CACHE_SIZE = 1024 };
enum { CLASS_DETAILS_OFFSET = 40, DETAILS_CLASS_OFFSET = 16, PAGES_AT_ONCE = 512 };
#define PAGE_IS_RESIDENT (UINT64_C(1) << 63)
#define CLASS_DISTANCE (UINT64_C(4) << 30)

struct sampler {
    struct peeker peeker;
    uintptr_t runtime_address;
    uint64_t page_size, stride, resident_pages, objects;
    int pagemap, class_checks;
    struct checked_word {
        uintptr_t word;
        struct method_table class; /* zeroed if the word is none */
    } cache[CACHE_SIZE];
};

uint64_t anonymous_memory(void)
{
    static const char key[] = "RssAnon:";
    char status[8192];
    const char *line =
        agent_read_file("/proc/self/status", status, sizeof status) ? strstr(status, key) : NULL;
    if (!line)
        return 0;
    line += strlen(key);
    return agent_parse_number(line + strspn(line, " \t")) << 10;
}

/* A class points to its details, directly or through its shared form, and those point back. */
static bool is_class(struct peeker *peeker, uintptr_t class)
{
    uintptr_t details = peek_word(peeker, class + CLASS_DETAILS_OFFSET);
    if (details & 3) {
        class = details & ~(uintptr_t)3;
        details = peek_word(peeker, class + CLASS_DETAILS_OFFSET);
    }
    return details && peek_word(peeker, details + DETAILS_CLASS_OFFSET) == class;
}

/* The size of the object that would start at `words`, or 0. Reads two words. */
static uint64_t apparent_size(struct sampler *sampler, const uintptr_t *words)
{
    uintptr_t word = words[0];
    if (word % 8 || word - sampler->runtime_address + CLASS_DISTANCE > 2 * CLASS_DISTANCE)
        return 0;
    struct checked_word *checked = &sampler->cache[word / 8 % CACHE_SIZE];
    if (checked->word != word) {
        *checked = (struct checked_word){.word = word};
        if (sampler->class_checks++ < MAX_CLASS_CHECKS && is_class(&sampler->peeker, word))
            peek(&sampler->peeker, word, &checked->class, sizeof checked->class);
    }
    return object_stride(object_size((uintptr_t)words, &checked->class));
}

static void sample_page(struct sampler *sampler, uintptr_t page)
{
    uintptr_t words[SAMPLE_WORDS + 1] = {0};
    if (!peek(&sampler->peeker, page, words, SAMPLE_WORDS * sizeof *words))
        return;
    for (size_t at = 0; at < SAMPLE_WORDS; at++) {
        /* The runtime's own tables also hold classes, but not a size apart. */
        uint64_t size = apparent_size(sampler, words + at), next = at + size / sizeof *words;
        sampler->objects += size && (next >= SAMPLE_WORDS || apparent_size(sampler, words + next));
    }
}

/* Only resident pages, so that none is brought in. mincore would tell them too, but sandboxes such
 * as systemd's kill a process that calls it. */
static void sample_mapping(struct sampler *sampler, uintptr_t start, uintptr_t end)
{
    uint64_t entries[PAGES_AT_ONCE];
    for (uint64_t page = start / sampler->page_size; page < end / sampler->page_size;) {
        ssize_t size =
            pread(sampler->pagemap, entries, sizeof entries, (off_t)(page * sizeof *entries));
        if (size < (ssize_t)sizeof *entries)
            return;
        for (size_t i = 0; i < (size_t)size / sizeof *entries && page < end / sampler->page_size;
             i++, page++)
            if ((entries[i] & PAGE_IS_RESIDENT) && ++sampler->resident_pages % sampler->stride == 0)
                sample_page(sampler, page * sampler->page_size);
    }
}

static uintptr_t read_hex(const char **text)
{
    static const char digits[] = "0123456789abcdef";
    uintptr_t number = 0;
    for (const char *digit = NULL; **text && (digit = strchr(digits, **text)); ++*text)
        number = number * 16 + (uintptr_t)(digit - digits);
    return number;
}

static void sample_mappings(struct sampler *sampler, FILE *maps)
{
    static const char anonymous[] = " rw-p 00000000 00:00 0 \n";
    char line[512];
    while (fgets(line, sizeof line, maps)) {
        const char *rest = line;
        uintptr_t start = read_hex(&rest);
        rest += *rest == '-';
        uintptr_t end = read_hex(&rest);
        if (strcmp(rest, anonymous) == 0)
            sample_mapping(sampler, start, end);
    }
}

bool heap_sample_count(uintptr_t runtime_address, uint64_t *object_count)
{
    struct sampler sampler = {.runtime_address = runtime_address,
                              .page_size = (uint64_t)getpagesize()};
    /* Odd, so as not to fall in step with the GC's regions. */
    sampler.stride = (anonymous_memory() / sampler.page_size / SAMPLED_PAGES) | 1;
    FILE *maps = fopen("/proc/self/maps", "re");
    sampler.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    bool can_sample = maps && sampler.pagemap >= 0 && peeker_open(&sampler.peeker);
    if (can_sample) {
        sample_mappings(&sampler, maps);
        peeker_close(&sampler.peeker);
    }
    if (sampler.pagemap >= 0)
        close(sampler.pagemap);
    if (maps)
        fclose(maps);
    uint64_t scale = sampler.stride * sampler.page_size / (SAMPLE_WORDS * sizeof(uintptr_t));
    *object_count = sampler.objects * scale;
    return can_sample;
}
