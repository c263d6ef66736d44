#include "report/finding_words.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"
#include "report/leak_words.h"

enum {
    NOTABLE_CHANGE = 512 << 10, /* a part that changed by less gets no row of its own */
    NOTABLE_GROWTH = 16 << 20,  /* one that grew by so much is explained, even as no finding */
};

/* The framework's handles, by the classes that people make and dispose of. */
static const struct {
    const char *pattern, *user;
} known_handles[] = {
    {"*ZLibStreamHandle", "a DeflateStream, GZipStream or ZLibStream"},
    {"*.SafeBrotli*Handle", "a BrotliStream, or its encoder or decoder"},
    {"*.SafeX509Handle", "an X509Certificate2"},
    {"*.SafeSslHandle", "an SslStream"},
    {"*.SafeEvpMdCtxHandle", "a hash, such as SHA256 or IncrementalHash"},
};

static void say(struct finding_text *text, struct label line)
{
    if (text->line_count < FINDING_MAX_LINES)
        text->lines[text->line_count++] = line;
}

static void say_what_to_dispose(struct finding_text *text, const struct process_finding *finding)
{
    for (size_t i = 0; i < COUNT_OF(known_handles); i++)
        if (fnmatch(known_handles[i].pattern, finding->class.text, 0) == 0)
            say(text, label_of("Each is part of %s.", known_handles[i].user));
}

static void say_held(struct finding_text *text, const struct process_finding *finding)
{
    say(text,
        label_of("Of that, about %s is malloc's memory, which %s more %.800s own.",
                 units_size(finding->growth_bytes).text, units_count(finding->growth_count).text,
                 leak_class_text(finding->class.text).text));
    if (!finding->holder->is_finalizer_queue)
        say(text, label_of("Dispose of each after use, and remove it from the holder."));
}

static void say_dropped(struct finding_text *text, const struct process_finding *finding)
{
    say(text, label_of("They were dropped without Dispose, so their memory waits for a GC and then "
                       "a finalizer."));
    say_what_to_dispose(text, finding);
    if (!name_is_framework(finding->class.text))
        say(text, label_of("If their class has no finalizer, that memory is never freed."));
    say(text, label_of("Dispose of each, as with `using`. After `record --alloc`, `heapdb allocs` "
                       "shows who makes them."));
}

static void say_wrappers(struct finding_text *text, const struct leak_report *report,
                         const struct process_finding *finding)
{
    const struct process_series *series = &report->findings->series;
    say(text, label_of("The objects that own it went from %s to %s.",
                       units_count(finding->counts[0]).text,
                       units_count(finding->counts[series->count - 1]).text));
    say_what_to_dispose(text, finding);
    if (report->evidence != EVIDENCE_PATHS || report->lacks_roots || !series->is_compared)
        say(text, label_of("To see whether they are held or were dropped without Dispose, collect "
                           "with --full --native."));
    else if (process_owner_is_runtimes(finding->class.text))
        say(text, label_of("`heapdb paths --class` shows what keeps them."));
    else
        say(text, label_of("No one holder gains them; `heapdb paths --class` shows what keeps "
                           "them."));
}

static void say_sizes(struct finding_text *text, const struct process_series *series)
{
    struct label line = {""};
    for (size_t i = 0; i < SERIES_MAX_SIZES && series->sizes[i].count; i++)
        line = label_of("%.900s%s%s%s of %s B", line.text, i ? ", " : "The commonest sizes: about ",
                        units_count(series->sizes[i].count).text, i ? "" : " more chunks",
                        units_count(series->sizes[i].size).text);
    if (*line.text)
        say(text,
            label_of("%.900s; a chunk is a little larger than what was asked for.", line.text));
}

static void say_how_to_walk(struct finding_text *text, const struct process_series *series)
{
    if (*series->malloc_note.text)
        say(text, label_of("--native could not tell more: %.900s.", series->malloc_note.text));
    else if (!series->is_walked && series->walked_count)
        say(text, label_of("Only %zu of the %zu snapshots walked malloc's heap. Take three with "
                           "--full --native, and start at the first with --from.",
                           series->walked_count, series->count));
    else
        say(text, label_of("To see whether malloc's memory is in use, and what owns it, collect "
                           "with --full --native."));
}

/* "Of that, code and types take 12 MiB, and malloc's memory 25 MiB." */
static void say_shares(struct finding_text *text, const struct process_series *series,
                       const struct process_finding *finding, const char *what)
{
    struct units_text own = units_size(finding->growth_bytes - finding->malloc_bytes);
    if (finding->malloc_bytes <= 0)
        return;
    say(text,
        label_of("Of that, %s take %s; %s is malloc's, and probably allocated for them%s.", what,
                 own.text, units_size(finding->malloc_bytes).text,
                 series->is_walked || *series->malloc_note.text ? "" : " (--native tells more)"));
}

static void say_assemblies(struct finding_text *text, const struct process_series *series,
                           const struct process_finding *finding)
{
    int64_t made = series_gain(series, series->dynamic_assemblies);
    say_shares(text, series, finding, "their code and types");
    if (made > finding->growth_count / 2) {
        say(text, label_of("%s of them were generated at run time. Make what generates them once, "
                           "and keep it:",
                           units_count(made).text));
        say(text, label_of("an XmlSerializer with overrides or a root attribute, a proxy "
                           "generator, an AssemblyBuilder."));
    } else {
        say(text, label_of("Load or generate each once, or in a collectible AssemblyLoadContext "
                           "that is unloaded."));
    }
}

static void say_code(struct finding_text *text, const struct process_series *series,
                     const struct process_finding *finding)
{
    int64_t methods = series_gain(series, series->dynamic_methods);
    say_shares(text, series, finding, "code and types");
    if (methods > 0)
        say(text, label_of("There are %s more dynamic methods.", units_count(methods).text));
    say(text, label_of("Unless the program is still warming up, look for a Regex or an expression "
                       "that is compiled again and again."));
}

/* Of those with these figures, the one that gained most. */
static size_t commonest_kind(const struct process_series *series,
                             const int64_t (*kinds)[LEAKS_MAX_SNAPSHOTS], size_t count)
{
    size_t best = 0;
    for (size_t kind = 1; kind < count; kind++)
        if (series_gain(series, kinds[kind]) > series_gain(series, kinds[best]))
            best = kind;
    return best;
}

static void say_kind(struct finding_text *text, int64_t more, const char *kind)
{
    if (more > 0)
        say(text, label_of("%s more are of the kind \"%s\".", units_count(more).text, kind));
}

static void say_handles(struct finding_text *text, const struct process_series *series)
{
    size_t kind = commonest_kind(series, series->handle_kinds, GC_HANDLE_KIND_COUNT);
    say_kind(text, series_gain(series, series->handle_kinds[kind]),
             gc_handle_kind_name((enum gc_handle_kind)kind));
    say(text, label_of("Look for a GCHandle.Alloc with no Free, or a Memory.Pin that is not "
                       "disposed of."));
}

static void say_files(struct finding_text *text, const struct process_series *series)
{
    size_t kind = commonest_kind(series, series->file_kinds, OPEN_FILE_KIND_COUNT);
    say_kind(text, series_gain(series, series->file_kinds[kind]),
             open_file_kind_name((enum open_file_kind)kind));
    say(text, label_of("`ls -l /proc/PID/fd` shows what they are. Dispose of the streams, sockets "
                       "or clients that open them."));
}

static void say_evidence(struct finding_text *text, const struct leak_report *report,
                         const struct process_finding *finding)
{
    const struct process_series *series = &report->findings->series;
    switch (finding->cause) {
    case CAUSE_HELD_WRAPPERS:
        say_held(text, finding);
        break;
    case CAUSE_DROPPED_WRAPPERS:
        say_dropped(text, finding);
        break;
    case CAUSE_WRAPPERS:
        say_wrappers(text, report, finding);
        break;
    case CAUSE_UNOWNED:
        say_sizes(text, series);
        say(text, label_of("No object leads to them. Look for a Marshal or NativeMemory call, or "
                           "one into a native library,"));
        say(text, label_of("that allocates so much and is not followed by its free."));
        break;
    case CAUSE_MALLOC_USED:
        say_sizes(text, series);
        say_how_to_walk(text, series);
        break;
    case CAUSE_MALLOC:
        say_how_to_walk(text, series);
        break;
    case CAUSE_MALLOC_FREE:
        say(text, label_of("This is no leak: the program freed it, and malloc keeps the pages to "
                           "use them again."));
        say(text, label_of("A call of libc's malloc_trim(0) returns them. With "
                           "MALLOC_MMAP_THRESHOLD_=16384 in the environment,"));
        say(text, label_of("buffers of that size and more are returned as they are freed, for a "
                           "system call each."));
        say(text, label_of("Where several threads allocate, MALLOC_ARENA_MAX=1 lowers it too."));
        break;
    case CAUSE_GC_FREE:
        say(text, label_of("This is no leak: the objects are gone, and the GC keeps their memory "
                           "committed for the next peak."));
        say(text, label_of("Keep fewer objects alive at once. From .NET 7 on, this returns it, for "
                           "one full pause:"));
        say(text, label_of("GC.Collect(2, GCCollectionMode.Aggressive, true, true)"));
        break;
    case CAUSE_ASSEMBLIES:
        say_assemblies(text, series, finding);
        break;
    case CAUSE_CODE:
        say_code(text, series, finding);
        break;
    case CAUSE_THREADS:
        say_shares(text, series, finding, "their stacks");
        say(text, label_of("`ps -T -p PID` names them. End each thread with its work; if they are "
                           "the pool's, work items block."));
        break;
    case CAUSE_HANDLES:
        say_handles(text, series);
        break;
    case CAUSE_FILES:
        say_files(text, series);
        break;
    case CAUSE_OTHER:
        say(text, label_of("It is none of the GC's, the JIT's or glibc's: another allocator, or a "
                           "library that calls mmap."));
        say(text, label_of("Compare `pmap -x PID` at two times."));
        break;
    }
}

static struct label headline_of(const struct leak_report *report,
                                const struct process_finding *finding)
{
    static const struct {
        const char *subject;
        const char *noun; /* of what is counted, or NULL */
    } words[] = {
        [CAUSE_HELD_WRAPPERS] = {"Native memory of ", NULL},
        [CAUSE_DROPPED_WRAPPERS] = {"Native memory of undisposed ", "of them"},
        [CAUSE_WRAPPERS] = {"Native memory of ", NULL},
        [CAUSE_UNOWNED] = {"Native memory with no owner", NULL},
        [CAUSE_MALLOC_USED] = {"Memory in use from malloc", NULL},
        [CAUSE_MALLOC] = {"Memory from malloc", NULL},
        [CAUSE_MALLOC_FREE] = {"Free memory that malloc holds", NULL},
        [CAUSE_GC_FREE] = {"GC free space", NULL},
        [CAUSE_ASSEMBLIES] = {"The number of assemblies", "assemblies"},
        [CAUSE_CODE] = {"Generated code", NULL},
        [CAUSE_THREADS] = {"The number of threads", "threads"},
        [CAUSE_HANDLES] = {"The number of GC handles", "handles"},
        [CAUSE_FILES] = {"The number of open files", "files"},
        [CAUSE_OTHER] = {"Other mapped memory", NULL},
    };
    const char *noun = words[finding->cause].noun;
    struct label class = {""}, bytes = {""}, count = {""};
    if (*finding->class.text)
        class = leak_class_text(finding->class.text);
    if (finding->growth_bytes > 0)
        bytes = label_of("%s+%s%s", *class.text ? "about " : "",
                         units_size(finding->growth_bytes).text, noun ? ", " : "");
    if (noun)
        count = label_of("%s more %s", units_count(finding->growth_count).text, noun);
    bool goes_on = report->findings->series.count > 2 && !finding->has_stopped;
    return label_of("%s%.700s %s: %.60s%.60s", words[finding->cause].subject, class.text,
                    goes_on ? "keeps growing" : "grew", bytes.text, count.text);
}

void finding_text_of(const struct leak_report *report, const struct process_finding *finding,
                     struct finding_text *text)
{
    text->headline = headline_of(report, finding);
    text->line_count = 0;
    const struct process_series *series = &report->findings->series;
    if (!series->is_compared || series->count != report->compared_count)
        say(text, label_of("These figures are of %zu snapshots that measured it, from @%" PRId64
                           " to @%" PRId64 ".",
                           series->count, series->inputs[0].snapshot->snapshot_id,
                           series->inputs[series->count - 1].snapshot->snapshot_id));
    say_evidence(text, report, finding);
}

/* --- The parts --- */

const char *part_title(enum memory_part part)
{
    return part == MEMORY_GC_FREE          ? "GC free space"
           : part == MEMORY_GC_BOOKKEEPING ? "GC bookkeeping"
           : part == MEMORY_JIT_CODE       ? "JIT code"
                                           : memory_part_name(part);
}

const char *part_mention_reason(const struct leak_report *report, enum memory_part part)
{
    const struct memory_change *change = &report->parts[part];
    if (part == MEMORY_OBJECTS || part == MEMORY_GC_BOOKKEEPING ||
        change->after - change->before < NOTABLE_GROWTH ||
        process_findings_cover(report->findings, part, change->after - change->before))
        return NULL;
    switch (part) {
    case MEMORY_GC_FREE:
        return "room that the GC keeps for new objects";
    case MEMORY_IMAGES:
        return "pages of files, which the kernel can take back";
    case MEMORY_MALLOC:
        return "cannot be told from a warm-up yet; --native shows what it is";
    default:
        return "cannot be told from a warm-up yet";
    }
}

size_t leak_split_rows(const struct leak_report *report, struct split_row rows[SPLIT_MAX_ROWS])
{
    size_t count = 0;
    if (!report->has_parts) {
        rows[count++] = (struct split_row){part_title(MEMORY_OBJECTS), report->objects};
        rows[count++] = (struct split_row){part_title(MEMORY_GC_FREE), report->gc_free};
        rows[count++] = (struct split_row){"native memory", report->native};
        return count;
    }
    struct memory_change rest = report->process;
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
        struct memory_change change = report->parts[part];
        if (change.before == UNMEASURED ||
            (part != MEMORY_OBJECTS && llabs(change.after - change.before) < NOTABLE_CHANGE))
            continue;
        rows[count++] = (struct split_row){part_title(part), change};
        rest.before -= change.before;
        rest.after -= change.after;
    }
    if (rest.before > 0 || rest.after > 0)
        rows[count++] = (struct split_row){"the other parts", rest};
    return count;
}
