#include "record/memory_intake.h"

static void read_figures(struct decoder *decoder, int64_t *figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        figures[i] = decode_maybe(decoder);
}

bool memory_intake_accept(struct process_memory *memory, struct decoder *decoder,
                          struct error *error)
{
    int64_t malloc_free = memory->parts[MEMORY_MALLOC_FREE];
    read_figures(decoder, memory->parts, MEMORY_PART_COUNT);
    memory->parts[MEMORY_MALLOC_FREE] = malloc_free;
    read_figures(decoder, memory->handles, GC_HANDLE_KIND_COUNT);
    read_figures(decoder, memory->open_files, OPEN_FILE_KIND_COUNT);
    memory->figures.thread_count = decode_maybe(decoder);
    memory->figures.assembly_count = decode_maybe(decoder);
    memory->figures.dynamic_assembly_count = decode_maybe(decoder);
    memory->figures.dynamic_method_count = decode_unsigned(decoder, 1) ? 0 : UNMEASURED;
    while (decoder_has_more(decoder)) {
        char path[PATH_MAX];
        int64_t resident_bytes = decode_figure(decoder);
        decode_text(decoder, path, sizeof path);
        if (!decoder->is_bad && !process_memory_add_image(memory, path, resident_bytes, error))
            return false;
    }
    return true;
}

void memory_intake_add_resolvers(struct process_memory *memory, uint32_t class_id,
                                 const struct class_stat *stats, size_t stat_count)
{
    int64_t *count = &memory->figures.dynamic_method_count;
    for (size_t i = 0; i < stat_count && *count != UNMEASURED; i++)
        if (stats[i].live_count == UNMEASURED)
            *count = UNMEASURED;
        else if (stats[i].class_id == class_id)
            *count += stats[i].live_count;
}

void memory_intake_add_container(struct process_memory *memory, const struct memory_group *group)
{
    struct memory_charge charge;
    if (!memory_group_charge(group, &charge))
        return;
    memory->figures.container_bytes = charge.bytes;
    memory->figures.container_anonymous_bytes = charge.anonymous_bytes;
    memory->figures.container_file_bytes = charge.file_bytes;
    memory->figures.container_shared_bytes = charge.shared_bytes;
}
