#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/console.h"
#include "base/memory_limit.h"
#include "record/convert.h"
#include "record/intake.h"
#include "record/memory_intake.h"

struct stat_list {
    struct class_stat *items;
    size_t count, capacity;
};

const char *intake_method_name(enum wire_method method)
{
    static const char *const names[METHOD_COUNT] = {"suspend", "fork", "forced-gc", "nursery-gc",
                                                    "own-gc"};
    return names[method];
}

static void add_note(struct snapshot *snapshot, const char *note)
{
    size_t size = strlen(snapshot->note);
    if (note && note[0])
        snprintf(snapshot->note + size, sizeof snapshot->note - size, "%s%s", size ? "; " : "",
                 note);
}

static struct snapshot describe(const struct intake *intake, const struct wire_summary *summary,
                                const struct snapshot_tags *tags)
{
    struct snapshot snapshot = snapshot_blank();
    snprintf(snapshot.trigger, sizeof snapshot.trigger, "%s", tags->trigger);
    snprintf(snapshot.label, sizeof snapshot.label, "%s", tags->label ? tags->label : "");
    snprintf(snapshot.method, sizeof snapshot.method, "%s",
             tags->method ? tags->method : intake_method_name(summary->method));
    add_note(&snapshot, tags->note);
    snapshot.time_ns = (int64_t)summary->time_ns - intake->origin_ns;
    snapshot.is_full = summary->flags & SUMMARY_FULL;
    snapshot.after_full_gc = summary->flags & SUMMARY_AFTER_FULL_GC;
    snapshot.has_all_roots = snapshot.is_full && summary->flags & SUMMARY_ALL_ROOTS;
    snapshot.has_strings = snapshot.is_full && summary->flags & SUMMARY_STRINGS;
    if (snapshot.is_full && summary->flags & SUMMARY_LIVE_SAMPLES && intake->sample_source)
        snapshot.live_sample_count = 0;
    snapshot.has_values = snapshot.is_full && summary->flags & SUMMARY_VALUES;
    snapshot.has_freed = summary->flags & SUMMARY_FREED_KNOWN;
    snapshot.is_background_gc = summary->flags & SUMMARY_BACKGROUND_GC;
    snapshot.gc_generation = summary->gc_generation;
    snapshot.gc_number = summary->gc_number;
    snapshot.pause_ns = summary->pause_ns;
    snapshot.free_bytes = summary->free_bytes;
    snapshot.gc_resident_bytes = summary->gc_resident_bytes;
    snapshot.working_set_bytes = summary->working_set_bytes == WIRE_UNMEASURED
                                     ? memory_resident(intake->pid)
                                     : summary->working_set_bytes;
    return snapshot;
}

static void add_limits(struct intake *intake, struct snapshot *snapshot)
{
    if (clock_now() >= intake->memory_limit_due_ns) {
        intake->memory_limit_bytes = memory_group_lowest_limit(&intake->group);
        intake->memory_limit_due_ns = clock_after(100 * MILLISECOND);
    }
    if (intake->memory_limit_bytes > 0)
        snapshot->memory_limit_bytes = intake->memory_limit_bytes;
    if (intake->gc_limit.bytes && !intake->gc_limit.is_assumed)
        snapshot->gc_limit_bytes = intake->gc_limit.bytes;
}

static bool read_stats(const struct intake *intake, struct decoder *decoder, bool has_freed_figures,
                       uint32_t flags, struct stat_list *stats, struct error *error)
{
    uint64_t sum = 0;
    while (decoder_has_more(decoder)) {
        size_t number = decode_class_number(decoder);
        struct class_stat stat = {.freed_count = UNMEASURED, .freed_bytes = UNMEASURED};
        stat.live_count = decode_figure(decoder);
        stat.live_bytes = decode_figure(decoder);
        if (has_freed_figures) {
            stat.freed_count = decode_maybe(decoder);
            stat.freed_bytes = decode_maybe(decoder);
        }
        if (flags & SUMMARY_LIVE_UNKNOWN)
            stat.live_count = stat.live_bytes = UNMEASURED;
        sum += (uint64_t)((stat.live_count + 1) | (stat.live_bytes + 1) | (stat.freed_count + 1) |
                          (stat.freed_bytes + 1));
        if (number >= intake->class_capacity || !intake->class_ids[number] ||
            sum > DECODE_MAX_FIGURE)
            return link_malformed("census", error);
        stat.class_id = intake->class_ids[number];
        if (!array_reserve(&stats->items, &stats->capacity, stats->count + 1, error))
            return false;
        stats->items[stats->count++] = stat;
    }
    return !decoder->is_bad || link_malformed("census", error);
}

static struct class_stat sum_of(const struct stat_list *stats)
{
    struct class_stat sum = {0};
    for (size_t i = 0; i < stats->count; i++) {
        sum.live_count += stats->items[i].live_count;
        if (__builtin_add_overflow(sum.live_bytes, stats->items[i].live_bytes, &sum.live_bytes))
            sum.live_bytes = INT64_MAX;
    }
    return sum;
}

/* Replaces the agent's class figures with those of the objects, which must come to the same. */
static bool write_heap(struct intake *intake, struct snapshot_writer *writer,
                       struct snapshot *snapshot, struct stat_list *stats, struct error *error)
{
    struct class_stat claimed = sum_of(stats);
    bool has_claim = stats->count > 0;
    if (!array_reserve(&stats->items, &stats->capacity, intake->class_capacity + 1, error))
        return false;
    for (size_t i = 0; i < intake->class_capacity; i++)
        stats->items[i] = (struct class_stat){
            .class_id = intake->class_ids[i], .freed_count = UNMEASURED, .freed_bytes = UNMEASURED};
    struct conversion conversion = {.parts = &intake->parts,
                                    .class_ids = intake->class_ids,
                                    .stats = stats->items,
                                    .class_limit = intake->class_capacity,
                                    .value_layouts =
                                        snapshot->has_values ? &intake->value_layouts : NULL,
                                    .stops_on_signal = intake->tags.stops_on_signal};
    if (!heap_parts_join_streams(&intake->parts, error) ||
        !convert_heap(&conversion, writer, error))
        return false;
    if (snapshot->live_sample_count != UNMEASURED &&
        !live_parts_write(&intake->parts.live, intake->sample_source, writer, error))
        return false;
    stats->count = 0;
    for (size_t i = 0; i < intake->class_capacity; i++)
        if (stats->items[i].live_count)
            stats->items[stats->count++] = stats->items[i];
    struct class_stat found = sum_of(stats);
    if (has_claim &&
        (found.live_count != claimed.live_count || found.live_bytes != claimed.live_bytes))
        return link_malformed("heap, whose objects do not add up to its census", error);
    if (conversion.dropped_count) {
        char note[96];
        snprintf(note, sizeof note, "dangling references dropped: %" PRIu64,
                 conversion.dropped_count);
        add_note(snapshot, note);
    }
    return true;
}

static bool write_memory(struct intake *intake, struct snapshot_writer *writer,
                         const struct stat_list *stats, struct error *error)
{
    memory_intake_add_resolvers(&intake->memory, intake->resolver_class_id, stats->items,
                                stats->count);
    return snapshot_writer_add_memory(writer, &intake->memory, error);
}

static bool write_snapshot(struct intake *intake, struct snapshot *snapshot, const char *agent_note,
                           struct stat_list *stats, bool is_collection, struct error *error)
{
    struct output *output = intake->output;
    struct snapshot_writer *writer;
    if (!output_prepare(output, error) ||
        (snapshot->live_sample_count != UNMEASURED &&
         !profile_sink_flush(intake->sample_source, error)) ||
        !snapshot_writer_begin(output->store, output->recording_id, &writer, error))
        return false;
    if ((snapshot->is_full && !write_heap(intake, writer, snapshot, stats, error)) ||
        (!is_collection && !write_memory(intake, writer, stats, error))) {
        snapshot_writer_abandon(writer);
        return false;
    }
    add_note(snapshot, agent_note);
    if (!snapshot_writer_commit(writer, snapshot, stats->items, stats->count, error))
        return false;
    output->snapshot_count++;
    return true;
}

/* With no class at all, the store would take the heap for empty. */
static bool mark_live_unknown(struct stat_list *stats, struct error *error)
{
    if (!array_reserve(&stats->items, &stats->capacity, 1, error))
        return false;
    if (stats->count == 0)
        stats->items[stats->count++] =
            (struct class_stat){.live_count = UNMEASURED, .live_bytes = UNMEASURED};
    return true;
}

bool intake_store_snapshot(struct intake *intake, uint32_t type, struct decoder *decoder,
                           struct error *error)
{
    static const struct snapshot_tags collection_tags = {.trigger = "gc"};
    bool is_collection = type == WIRE_COLLECTION;
    struct wire_summary summary;
    char note[sizeof intake->snapshot.note];
    decode_summary(decoder, &summary, note, sizeof note);
    if (decoder->is_bad || (!is_collection && !intake->tags.trigger) ||
        (summary.flags & SUMMARY_FULL && (is_collection || summary.flags & SUMMARY_LIVE_UNKNOWN)))
        return link_malformed("summary", error);
    if (!is_collection)
        summary.flags &= ~(uint32_t)SUMMARY_FREED_KNOWN;
    struct snapshot snapshot =
        describe(intake, &summary, is_collection ? &collection_tags : &intake->tags);
    add_limits(intake, &snapshot);
    struct stat_list stats = {0};
    bool ok = read_stats(intake, decoder, is_collection, summary.flags, &stats, error) &&
              (!(summary.flags & SUMMARY_LIVE_UNKNOWN) || mark_live_unknown(&stats, error)) &&
              write_snapshot(intake, &snapshot, note, &stats, is_collection, error);
    free(stats.items);
    if (is_collection) {
        intake->collection_count++;
        if (!intake->has_met_pause_limit && strcmp(note, WIRE_NOTE_PAUSE_LIMIT) == 0) {
            intake->has_met_pause_limit = true;
            console_warn("%s, so collections lack live counts; raise --max-pause, or use "
                         "--interval with --fork",
                         note);
        }
    } else {
        heap_parts_clear(&intake->parts);
        process_memory_clear(&intake->memory);
        intake->snapshot = snapshot;
        intake->has_snapshot = ok;
    }
    return ok;
}
