/* dump-fuzz DUMP TRIALS [SECONDS [FIRST_TRIAL]]: imports damaged copies of a real dump. Each must
 * be imported or refused with a message, in bounded time. A trial's number decides its damage.
 *
 * Few words of a dump are ever read, so damage at random would hardly ever matter. A first import
 * notes which bytes each place in the code reads, and a trial picks evenly among those places. */
#include <execinfo.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "dump/core_import.h"
#include "dump/core_state.h"
#include "dump/runtime.h"
#include "dump/snapshot.h"
#include "store/recording.h"
#include "store/verify.h"

enum { WORD = 8, OWN_FRAMES = 5, CALLER_DEPTH = 4 };
enum { SITE_SPANS = 64, MAX_DAMAGES = 32, TRIAL_SECONDS = 30 };
enum verdict { WHOLE = 10, INCOMPLETE, REFUSED, WRONG };

struct span_read {
    size_t offset, size;
};

/* A place in the code, and an even sample of what it has read. */
struct site {
    uint64_t read_count;
    struct span_read spans[SITE_SPANS];
};

static struct {
    struct clr real;
    struct map numbers; /* from the return addresses to 1 + the site's index */
    struct site *sites;
    size_t site_count, site_capacity;
    uint64_t random;
} fuzz;

static void require(bool ok, const struct error *error)
{
    if (!ok) {
        fprintf(stderr, "dump-fuzz: %s\n", error->message);
        _exit(EXIT_USAGE);
    }
}

/* SplitMix64. */
static uint64_t random_below(uint64_t limit)
{
    uint64_t bits = fuzz.random += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return (bits ^ bits >> 31) % limit;
}

/* --- What is read --- */

/* A place is known by `reader`, a return address, and those of its callers. */
static void note_span(struct span_read span, const void *reader)
{
    void *frames[OWN_FRAMES + CALLER_DEPTH] = {0};
    struct error error;
    size_t first = 0;
    backtrace(frames, COUNT_OF(frames));
    while (first < OWN_FRAMES && frames[first] != reader)
        first++;
    int64_t *number =
        map_insert(&fuzz.numbers, (void *)(frames + first), CALLER_DEPTH * sizeof *frames, &error);
    require(number && array_reserve(&fuzz.sites, &fuzz.site_capacity, fuzz.site_count + 1, &error),
            &error);
    if (!*number)
        *number = (int64_t)++fuzz.site_count;
    struct site *site = &fuzz.sites[*number - 1];
    uint64_t place = site->read_count++;
    place = place < SITE_SPANS ? place : random_below(site->read_count);
    if (place < SITE_SPANS)
        site->spans[place] = span;
}

static void note_address(const struct clr *clr, uintptr_t address, size_t size, const void *reader)
{
    const struct core *core = (const struct core *)clr;
    size_t index = dump_mapping_index(&core->process, address);
    size_t offset = (uintptr_t)core->contents[index] + (address - core->mappings[index].start) -
                    (uintptr_t)core->bytes;
    if (size && offset < core->size && size <= core->size - offset)
        note_span((struct span_read){offset, size}, reader);
}

static bool read_and_note(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    bool is_read = fuzz.real.read(clr, address, bytes, size);
    if (is_read && size)
        note_address(clr, address, size, __builtin_return_address(0));
    return is_read;
}

static const void *view_and_note(const struct clr *clr, uintptr_t address, size_t size)
{
    const void *view = fuzz.real.view(clr, address, size);
    if (view)
        note_address(clr, address, size, __builtin_return_address(0));
    return view;
}

static void note_reads(const struct core_source *source)
{
    struct error error;
    struct dump_process *process;
    require(core_open(source, &process, &error), &error);
    fuzz.real = process->clr;
    process->clr.read = read_and_note;
    process->clr.view = view_and_note;
    /* The ELF header, and the table of segments after it. */
    note_span((struct span_read){0, (size_t)getpagesize()}, NULL);

    struct output output = {0};
    struct dump_runtime runtime = {0};
    struct dump_request request = {.flags = TAKE_VALUES, .folder = output.folder};
    struct dump_facts facts = {.tags.trigger = "import"};
    struct dump_snapshot *snapshot = NULL;
    struct snapshot stored;
    enum dump_outcome outcome;
    require(
        output_open(&output, NULL, &error) &&
            recording_begin(output.store, &(struct recording){0}, &output.recording_id, &error) &&
            dump_runtime_find(&runtime, process, &error) &&
            dump_snapshot_open(process, &runtime, &request, &snapshot, &error) &&
            dump_snapshot_read(snapshot, NEVER, &outcome, &error) &&
            dump_snapshot_store(snapshot, &output, &facts, &stored, &error) &&
            output_commit(&output, &error) && output_close(&output, true, &error),
        &error);
    dump_snapshot_close(snapshot);
    dump_runtime_free(&runtime);
    core_close(process);
}

/* --- Trials --- */

struct damage {
    uint64_t *place, before;
};

static uint64_t *pick_word(uint64_t *words, const struct site *site)
{
    struct span_read span =
        site->spans[random_below(site->read_count < SITE_SPANS ? site->read_count : SITE_SPANS)];
    return words + (span.offset + random_below(span.size)) / WORD;
}

/* A word from elsewhere in the same role closes rings, and passes checks that others would not. */
static uint64_t pick_value(uint64_t *words, const struct site *site, uint64_t word)
{
    static const uint64_t halves[] = {0, 1, 0xffff, 0x7fffffff, 0xffffffff};
    uint64_t shift = random_below(2) * 32;
    switch (random_below(8)) {
    case 0:
        return 0;
    case 1:
        return UINT64_MAX << random_below(8);
    case 2:
        return word ^ UINT64_C(1) << random_below(64);
    case 3:
        return word + (random_below(17) - 8) * WORD;
    case 4:
        return (word & ~((uint64_t)UINT32_MAX << shift)) | halves[random_below(COUNT_OF(halves))]
                                                               << shift;
    case 5:
        return *pick_word(words, &fuzz.sites[random_below(fuzz.site_count)]);
    default:
        return *pick_word(words, site);
    }
}

static enum verdict import(const struct core_source *source, enum dump_depth depth)
{
    struct error error = {0};
    struct store *store;
    struct snapshot snapshot;
    enum verdict verdict = WRONG;
    require(store_open("fuzz", STORE_TEMPORARY, &store, &error), &error);
    if (!core_import(store, source, depth, NULL, &snapshot, &error))
        verdict = strstr(error.message, "; ") && !strstr(error.message, " bug") ? REFUSED : WRONG;
    else if (store_verify(store, PART_ALL, &error))
        verdict = strstr(snapshot.note, SNAPSHOT_INCOMPLETE) ? INCOMPLETE : WHOLE;
    if (verdict == WRONG)
        fprintf(stderr, "dump-fuzz: %s\n", error.message);
    require(store_close(store, &error), &error);
    return verdict;
}

/* In a child, so that one run can find several faults. */
static enum verdict run_trial(const struct core_source *source, uint64_t *words, uint64_t trial)
{
    struct damage damages[MAX_DAMAGES];
    fuzz.random = trial;
    size_t count = 1 + random_below(MAX_DAMAGES >> random_below(3));
    for (size_t i = 0; i < count; i++) {
        const struct site *site = &fuzz.sites[random_below(fuzz.site_count)];
        uint64_t *place = pick_word(words, site);
        damages[i] = (struct damage){place, *place};
        *place = pick_value(words, site, *place);
    }
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        alarm(TRIAL_SECONDS);
        exit((int)import(source, trial % 2 ? DUMP_VALUES : DUMP_FULL));
    }
    bool has_exited = child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status);
    while (count-- > 0)
        *damages[count].place = damages[count].before;
    if (has_exited && WEXITSTATUS(status) >= WHOLE && WEXITSTATUS(status) < WRONG)
        return (enum verdict)WEXITSTATUS(status);
    fprintf(stderr, "dump-fuzz: trial %" PRIu64 " failed, with wait status %#x\n", trial, status);
    return WRONG;
}

/* A copy in memory, whose changes the reader sees through its own mapping. */
static uint64_t *copy_dump(const char *path, struct core_source *source)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    *source = (struct core_source){.name = path, .file = memfd_create("dump", MFD_CLOEXEC)};
    size_t size = 0;
    for (ssize_t part; (part = sendfile(source->file, file, NULL, INT32_MAX)) > 0;)
        size += (size_t)part;
    close(file);
    void *words = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, source->file, 0);
    require(words != MAP_FAILED, &(struct error){.message = "cannot copy the dump into memory"});
    return words;
}

int main(int count, char **arguments)
{
    require(count > 2, &(struct error){.message = "give DUMP TRIALS [SECONDS [FIRST_TRIAL]]"});
    struct core_source source;
    uint64_t *words = copy_dump(arguments[1], &source), verdicts[WRONG + 1] = {0};
    note_reads(&source);
    int64_t end_ns = count > 3 ? clock_after(strtol(arguments[3], NULL, 10) * SECOND) : NEVER;
    uint64_t trial = count > 4 ? strtoull(arguments[4], NULL, 10) : 0;
    for (uint64_t left = strtoull(arguments[2], NULL, 10); left && clock_now() < end_ns; left--)
        verdicts[run_trial(&source, words, trial++)]++;
    printf("%zu places; %" PRIu64 " whole, %" PRIu64 " incomplete, %" PRIu64 " refused, %" PRIu64
           " wrong\n",
           fuzz.site_count, verdicts[WHOLE], verdicts[INCOMPLETE], verdicts[REFUSED],
           verdicts[WRONG]);
    return verdicts[WRONG] ? EXIT_FAILED : EXIT_DONE;
}
