#include "record/intake.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/console.h"
#include "record/malloc_intake.h"
#include "record/memory_intake.h"
#include "store/classes.h"
#include "store/recording.h"

enum { TEXT_CAPACITY = WIRE_MAX_TEXT + 1, MAX_WANTED = 4096 };

void intake_init(struct intake *intake, struct output *output, struct spool *spool, pid_t pid,
                 size_t memory_budget)
{
    *intake = (struct intake){
        .output = output, .spool = spool, .pid = pid, .memory = process_memory_blank()};
    heap_parts_init(&intake->parts, spool,
                    (struct scratch){.folder = output->folder, .memory_left = memory_budget});
}

void intake_free(struct intake *intake)
{
    heap_parts_clear(&intake->parts);
    process_memory_clear(&intake->memory);
    value_layouts_free(&intake->value_layouts);
    free(intake->class_ids);
    free(intake->payload);
    free(intake->wanted);
}

static bool accept_hello(struct intake *intake, struct decoder *decoder, struct error *error)
{
    struct output *output = intake->output;
    if (decode_unsigned(decoder, UINT64_MAX) != WIRE_VERSION)
        return error_set(
            error,
            "process %d holds the agent of another heapdb version; restart it, or use that version",
            intake->pid);
    int64_t agent_now = decode_figure(decoder);
    intake->origin_ns = output->origin_ns + (intake->has_own_clock ? agent_now - clock_now() : 0);
    intake->hello_flags = (uint32_t)decode_unsigned(decoder, UINT32_MAX);
    intake->has_hello = true;
    intake->is_second = output->has_heard_hello;
    output->has_heard_hello = true;
    while (!intake->is_second && decoder_has_more(decoder)) {
        char key[256], value[4096];
        decode_text(decoder, key, sizeof key);
        decode_text(decoder, value, sizeof value);
        if (!decoder->is_bad &&
            (!output_prepare(output, error) ||
             !recording_set_metadata(output->store, output->recording_id, key, value, error)))
            return false;
    }
    return true;
}

static bool accept_class(struct intake *intake, struct decoder *decoder, struct error *error)
{
    char name[TEXT_CAPACITY], module[TEXT_CAPACITY], context[TEXT_CAPACITY];
    size_t number = decode_class_number(decoder);
    decode_text(decoder, name, sizeof name);
    decode_text(decoder, module, sizeof module);
    decode_text(decoder, context, sizeof context);
    struct class_name class = {.name = name,
                               .module = module[0] ? module : NULL,
                               .load_context = context[0] ? context : NULL,
                               .variant = (int64_t)decode_unsigned(decoder, UINT64_MAX)};
    if (decoder->is_bad)
        return true;
    if (!array_reserve(&intake->class_ids, &intake->class_capacity, number + 1, error) ||
        !output_prepare(intake->output, error) ||
        !class_intern(intake->output->store, &class, &intake->class_ids[number], error))
        return false;
    if (strcmp(name, WIRE_RESOLVER_CLASS) == 0)
        intake->resolver_class_id = intake->class_ids[number];
    return true;
}

static bool accept_layout(struct intake *intake, struct decoder *decoder, struct error *error)
{
    size_t number = decode_class_number(decoder);
    struct class_layout layout = {.array_start = (uint32_t)decode_unsigned(decoder, UINT32_MAX)};
    layout.element_size = (uint32_t)decode_unsigned(decoder, UINT32_MAX);
    if (number >= intake->class_capacity || !intake->class_ids[number])
        return link_malformed("layout", error);
    /* A field takes two bytes or more, which also makes up for the NUL after its name. */
    size_t size = (size_t)(decoder->end - decoder->at) + 2, used = 0;
    struct class_field *fields = malloc(size / 2 * sizeof *fields + size);
    if (!fields)
        return error_no_memory(error);
    char *names = (char *)(fields + size / 2);
    while (decoder_has_more(decoder)) {
        fields[layout.field_count++] = (struct class_field){
            .offset = (uint32_t)decode_unsigned(decoder, UINT32_MAX), .name = names + used};
        decode_text(decoder, names + used, size - used);
        used += strlen(names + used) + 1;
    }
    layout.fields = fields;
    struct output *output = intake->output;
    bool ok = decoder->is_bad || (output_prepare(output, error) &&
                                  class_set_layout(output->store, output->recording_id,
                                                   intake->class_ids[number], &layout, error));
    free(fields);
    return ok;
}

static bool accept_checkpoint(struct intake *intake, struct decoder *decoder, struct error *error)
{
    char name[TEXT_CAPACITY];
    int64_t time_ns = decode_figure(decoder) - intake->origin_ns;
    decode_text(decoder, name, sizeof name);
    struct output *output = intake->output;
    return decoder->is_bad || intake->is_second ||
           (output_prepare(output, error) &&
            recording_add_checkpoint(output->store, output->recording_id, name, time_ns, error));
}

static bool accept_wanted(struct intake *intake, struct decoder *decoder, struct error *error)
{
    struct wanted_snapshot wanted = {.flags = (uint32_t)decode_unsigned(decoder, UINT32_MAX)};
    decode_text(decoder, wanted.label, sizeof wanted.label);
    size_t size = strlen(wanted.label);
    if (size > 0 && strspn(wanted.label, "0123456789") == size) {
        /* All digits would read as a snapshot's id. */
        memmove(wanted.label + 1, wanted.label, sizeof wanted.label - 2);
        wanted.label[0] = '_';
    }
    if (intake->wanted_count == MAX_WANTED)
        return link_malformed("flood of requests", error);
    if (!array_reserve(&intake->wanted, &intake->wanted_capacity, intake->wanted_count + 1, error))
        return false;
    intake->wanted[intake->wanted_count++] = wanted;
    return true;
}

static void accept_notice(struct intake *intake, struct decoder *decoder)
{
    char notice[sizeof intake->last_notice];
    decode_text(decoder, notice, sizeof notice);
    if (!decoder->is_bad && strcmp(notice, intake->last_notice) != 0)
        console_note("%s", notice);
    memcpy(intake->last_notice, notice, sizeof notice);
}

static void accept_answer(struct intake *intake, bool has_failed, struct decoder *decoder)
{
    intake->has_answer = true;
    intake->has_failed = has_failed;
    if (has_failed) {
        intake->failure = (enum wire_failure)decode_unsigned(decoder, UINT8_MAX);
        decode_text(decoder, intake->failure_text, sizeof intake->failure_text);
    }
    heap_parts_clear(&intake->parts);
    process_memory_clear(&intake->memory);
}

static bool accept_payload(struct intake *intake, uint32_t type, struct decoder *decoder,
                           struct error *error)
{
    switch (type) {
    case WIRE_HELLO:
        return accept_hello(intake, decoder, error);
    case WIRE_DONE:
    case WIRE_FAILED:
        accept_answer(intake, type == WIRE_FAILED, decoder);
        return true;
    case WIRE_START_OVER:
        /* No figure of memory has come yet, and the recorder's own note on malloc still holds. */
        heap_parts_clear(&intake->parts);
        return true;
    case WIRE_NOTICE:
        accept_notice(intake, decoder);
        return true;
    case WIRE_CLASS:
        return accept_class(intake, decoder, error);
    case WIRE_LAYOUT:
        return accept_layout(intake, decoder, error);
    case WIRE_VALUE_LAYOUT:
        return value_layouts_accept(&intake->value_layouts, decoder, error);
    case WIRE_ROOTS:
        return heap_parts_add_roots(&intake->parts, decoder, error);
    case WIRE_ROOT_BATCHES:
        return heap_parts_add_batches(&intake->parts, decoder, error);
    case WIRE_CALL_NOTES:
        return call_parts_add_notes(&intake->parts.calls, decoder, error);
    case WIRE_CALL_METHODS:
        return call_parts_add_methods(&intake->parts.calls, decoder, error);
    case WIRE_LIVE_SAMPLES:
        return live_parts_add(&intake->parts.live, decoder, error);
    case WIRE_MALLOC:
        return malloc_intake_accept(intake, decoder, error);
    case WIRE_LINKS:
        return heap_parts_add_links(&intake->parts, decoder, error);
    case WIRE_MEMORY:
        memory_intake_add_container(&intake->memory, &intake->group);
        return memory_intake_accept(&intake->memory, decoder, error);
    case WIRE_SNAPSHOT:
    case WIRE_COLLECTION:
        return intake_store_snapshot(intake, type, decoder, error);
    case WIRE_ESTIMATE:
        decode_estimate(decoder, &intake->estimate);
        intake->has_estimate = true;
        return true;
    case WIRE_CHECKPOINT:
        return accept_checkpoint(intake, decoder, error);
    case WIRE_SNAPSHOT_WANTED:
        return accept_wanted(intake, decoder, error);
    case WIRE_EXITING:
        intake->last_snapshot =
            (enum wire_last_snapshot)decode_unsigned(decoder, LAST_SNAPSHOT_IF_ONLY);
        intake->is_exiting = true;
        return true;
    case WIRE_HEAP_LIMIT:
        intake->gc_limit = (struct gc_limit){.bytes = decode_figure(decoder)};
        intake->gc_used_bytes = decode_figure(decoder);
        return true;
    case WIRE_FAREWELL:
        intake->has_farewell = true;
        return true;
    default:
        if (type < WIRE_FIRST_PROFILE_MESSAGE)
            return link_malformed("frame", error);
        return !intake->profile ||
               (output_prepare(intake->output, error) &&
                profile_sink_accept(intake->profile, type, decoder->at,
                                    (size_t)(decoder->end - decoder->at), intake->class_ids,
                                    intake->class_capacity, error));
    }
}

bool intake_accept(struct intake *intake, const struct frame *frame, struct error *error)
{
    /* An agent that has no time for us says so instead of hello. */
    if (frame->type != WIRE_FAILED && intake->has_hello == (frame->type == WIRE_HELLO))
        return link_malformed("greeting", error);
    if (frame->type == WIRE_OBJECTS)
        return object_stream_add(&intake->parts.objects, frame, error);
    if (frame->type >= WIRE_HELPER_OBJECTS && frame->type <= WIRE_LAST_HELPER_OBJECTS)
        return heap_parts_add_helper_frame(&intake->parts, frame, error);
    if (!array_reserve(&intake->payload, &intake->payload_capacity, frame->size + 1, error) ||
        !spool_read(intake->spool, frame->offset, intake->payload, frame->size, error))
        return false;
    struct decoder decoder = decoder_over(intake->payload, frame->size);
    if (!accept_payload(intake, frame->type, &decoder, error))
        return false;
    if (intake->parts.objects.size == 0 && intake->parts.helper_frame_count == 0)
        spool_release(intake->spool, frame->offset + frame->size);
    return !decoder.is_bad || link_malformed("message", error);
}
