#include "agent/memory/measure.h"

#include "agent/memory/process_counts.h"

struct measurement {
    int64_t parts[MEMORY_PART_COUNT];
    int64_t open_files[OPEN_FILE_KIND_COUNT];
    int64_t threads;
    struct runtime_counts runtime;
};

static void unmeasure(int64_t *figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        figures[i] = WIRE_UNMEASURED;
}

static uint64_t object_bytes(const struct walk *walk)
{
    uint64_t bytes = 0;
    for (uint32_t number = 1, limit = class_table_limit(walk->classes); number < limit; number++)
        bytes += walk->tallies[number].bytes;
    return bytes;
}

static void add_figures(struct message *message, const int64_t *figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        message_maybe(message, figures[i]);
}

static void add_images(struct message *message, const struct mappings *mappings)
{
    for (size_t i = 0; !mappings->lacks_paths && i < mappings->file_count; i++) {
        if (!mappings->files[i].resident_bytes)
            continue;
        message_u(message, mappings->files[i].resident_bytes);
        message_text(message, mappings->files[i].path);
    }
}

/* `mappings` may be NULL. */
static bool send_measurement(struct session *session, const struct measurement *found,
                             const struct mappings *mappings)
{
    struct message message = session_message(session, WIRE_MEMORY);
    add_figures(&message, found->parts, MEMORY_PART_COUNT);
    add_figures(&message, found->runtime.handles, GC_HANDLE_KIND_COUNT);
    add_figures(&message, found->open_files, OPEN_FILE_KIND_COUNT);
    message_maybe(&message, found->threads);
    message_maybe(&message, found->runtime.assemblies);
    message_maybe(&message, found->runtime.dynamic_assemblies);
    message_u(&message, found->runtime.has_resolvers);
    if (mappings)
        add_images(&message, mappings);
    return session_send(session, &message);
}

bool measure_memory(struct session *session, struct walk *walk)
{
    struct measurement found = {
        .threads = count_threads(),
        .runtime = {.assemblies = WIRE_UNMEASURED, .dynamic_assemblies = WIRE_UNMEASURED}};
    unmeasure(found.runtime.handles, GC_HANDLE_KIND_COUNT);
    unmeasure(found.open_files, OPEN_FILE_KIND_COUNT);
    count_open_files(found.open_files);

    const char *why_not = NULL;
    struct survey *survey = survey_open(&why_not);
    bool has_parts = session->runtime->survey(session, walk, survey, &found.runtime) && survey &&
                     survey_count(survey, object_bytes(walk), found.parts);
    if (has_parts) {
        walk->summary.gc_resident_bytes = found.parts[MEMORY_OBJECTS] + found.parts[MEMORY_GC_FREE];
    } else {
        unmeasure(found.parts, MEMORY_PART_COUNT);
        walk_add_note(walk, why_not ? why_not
                                    : "its memory by part is missing, as not all of its mappings "
                                      "could be told apart");
    }
    bool is_sent = send_measurement(session, &found, has_parts ? &survey->mappings : NULL);
    survey_close(survey);
    walk->summary.working_set_bytes = agent_working_set();
    return is_sent;
}
