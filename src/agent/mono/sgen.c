#include "agent/mono/sgen.h"

#include <link.h>
#include <mono/metadata/mono-gc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "agent/system.h"

USE_FIRST_VERSION(pthread_once);

/* The addresses are those that `nm` gives for the symbols named here. */
struct build {
    size_t code_size;
    uint64_t code_hash;
    uintptr_t sgen_gc_lock, sgen_gc_unlock, sgen_stop_world, sgen_restart_world;
    uintptr_t sgen_clear_nursery_fragments, sgen_nursery_section, sgen_scan_area_with_callback;
    uintptr_t sgen_los_iterate_objects, walk_references;
    uintptr_t fin_ready_queue, critical_fin_queue, sgen_major_collector;
};

static const struct build builds[] = {
    {
        /* Debian 12, amd64: mono-runtime-sgen 6.8.0.105+dfsg-3.3+deb12u1 */
        .code_size = 0x31c999,
        .code_hash = 0xe060f2d9e03562a3,
        .sgen_gc_lock = 0x2ec2d0,
        .sgen_gc_unlock = 0x2ec3c0,
        .sgen_stop_world = 0x2ec450,
        .sgen_restart_world = 0x2ec4f0,
        .sgen_clear_nursery_fragments = 0x30cf00,
        .sgen_nursery_section = 0x4b5e48,
        .sgen_scan_area_with_callback = 0x2e71a0,
        .sgen_los_iterate_objects = 0x2f0810,
        .walk_references = 0x2c0160,
        .fin_ready_queue = 0x49eea0,
        .critical_fin_queue = 0x49ee80,
        .sgen_major_collector = 0x4b5be0,
    },
    {
        /* conda-forge, linux-64: mono 6.12.0.199 h7955e40_0 */
        .code_size = 0x30f255,
        .code_hash = 0xcf15f7c4e9a2ad63,
        .sgen_gc_lock = 0x2dd680,
        .sgen_gc_unlock = 0x2dd790,
        .sgen_stop_world = 0x2dd820,
        .sgen_restart_world = 0x2dd8c0,
        .sgen_clear_nursery_fragments = 0x2fe980,
        .sgen_nursery_section = 0x4a20a8,
        .sgen_scan_area_with_callback = 0x2d7ff0,
        .sgen_los_iterate_objects = 0x2e1c70,
        .walk_references = 0x2b10b0,
        .fin_ready_queue = 0x48af20,
        .critical_fin_queue = 0x48af00,
        .sgen_major_collector = 0x4a1e40,
    },
};

/* Of alloc_small_pinned_obj and iterate_objects in sgen_major_collector, in all of them. */
enum { OLD_ALLOCATORS_OFFSET = 0x28, EACH_OLD_OBJECT_OFFSET = 0x118 };
enum { SWEEP_AND_VISIT_ALL = 7 };

/* A vtable's second word describes where its objects have references. */
enum { DESCRIPTOR_RUN = 1, DESCRIPTOR_BITMAP = 2, DESCRIPTOR_VECTOR = 5, DESCRIPTOR_KIND_BITS = 3 };
enum {
    DESCRIPTOR_HAS_NONE = 3,
    VECTOR_ELEMENT_KIND = 0xc000,
    VECTOR_OF_REFERENCES = 0x4000, /* or of structs that have nothing else */
    VECTOR_WITH_BITMAP = 0xc000,
    VECTOR_BITMAP_SHIFT = 16,
    VECTOR_ELEMENT_SIZE_MASK = 0x3ff,
    HEADER_SLOTS = 2
};

static struct sgen found;

static uint64_t hash_code(const uint8_t *code, size_t size)
{
    uint64_t hash = 0xcbf29ce484222325;
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, code + at, sizeof word);
        hash = (hash ^ word) * 0x100000001b3;
        hash ^= hash >> 32;
    }
    return hash;
}

static void adopt(const struct build *build, uintptr_t base)
{
    found = (struct sgen){
        .lock = (void (*)(void))(base + build->sgen_gc_lock),
        .unlock = (void (*)(void))(base + build->sgen_gc_unlock),
        .stop_world = (void (*)(int, int))(base + build->sgen_stop_world),
        .restart_world = (void (*)(int, int))(base + build->sgen_restart_world),
        .fill_nursery_gaps = (void (*)(void))(base + build->sgen_clear_nursery_fragments),
        .nursery = (const void *)(base + build->sgen_nursery_section),
        .each_object_in = (void (*)(char *, char *, sgen_visitor, void *, int, int))(
            base + build->sgen_scan_area_with_callback),
        .each_old_object =
            (const void *)(base + build->sgen_major_collector + EACH_OLD_OBJECT_OFFSET),
        .each_large_object =
            (void (*)(sgen_visitor, void *))(base + build->sgen_los_iterate_objects),
        .report_object = (sgen_visitor)(base + build->walk_references),
        .finalizer_queues = {(const void *)(base + build->fin_ready_queue),
                             (const void *)(base + build->critical_fin_queue)},
        .old_allocators = (void *)(base + build->sgen_major_collector + OLD_ALLOCATORS_OFFSET),
    };
}

/* Looks for the segment that holds the runtime's code. */
static int examine_module(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)size, (void)unused;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        uintptr_t start = module->dlpi_addr + segment->p_vaddr;
        if (segment->p_type != PT_LOAD || (uintptr_t)mono_gc_walk_heap - start >= segment->p_filesz)
            continue;
        for (size_t b = 0; b < sizeof builds / sizeof *builds; b++) {
            if (builds[b].code_size == segment->p_filesz &&
                builds[b].code_hash == hash_code((const uint8_t *)start, segment->p_filesz))
                adopt(&builds[b], module->dlpi_addr);
        }
        return true;
    }
    return false;
}

static void identify_build(void)
{
    const char *route = getenv(SGEN_ROUTE_VARIABLE);
    if (!route || strcmp(route, "public") != 0)
        dl_iterate_phdr(examine_module, NULL);
}

const struct sgen *sgen_find(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify_build);
    return found.lock ? &found : NULL;
}

void sgen_each_object(const struct sgen *sgen, sgen_visitor visit, void *context)
{
    const struct sgen_section *nursery = *sgen->nursery;
    sgen->fill_nursery_gaps();
    sgen->each_object_in(nursery->start, nursery->end, visit, context, false, true);
    (*sgen->each_old_object)(SWEEP_AND_VISIT_ALL, visit, context);
    sgen->each_large_object(visit, context);
}

static uint64_t descriptor_of(const MonoObject *object)
{
    return (*(const uint64_t *const *)object)[1];
}

struct sgen_element sgen_element_of(const MonoObject *object)
{
    uint64_t descriptor = descriptor_of(object), kind = descriptor & VECTOR_ELEMENT_KIND;
    uint32_t size = descriptor >> DESCRIPTOR_KIND_BITS & VECTOR_ELEMENT_SIZE_MASK;
    struct sgen_element element = {.slot_count = size / 8};
    if (descriptor % (1 << DESCRIPTOR_KIND_BITS) != DESCRIPTOR_VECTOR || size % 8)
        return element;
    if (kind == VECTOR_WITH_BITMAP)
        element.slots = descriptor >> VECTOR_BITMAP_SHIFT;
    else if (kind == VECTOR_OF_REFERENCES && element.slot_count < 64)
        element.slots = (UINT64_C(1) << element.slot_count) - 1;
    return element;
}

bool sgen_reference_slots(const MonoObject *object, uint32_t *slots)
{
    uint64_t descriptor = descriptor_of(object), found_slots = 0;
    uint64_t kind = descriptor % (1 << DESCRIPTOR_KIND_BITS);
    if (kind == DESCRIPTOR_RUN) {
        uint64_t first = descriptor >> 16 & 0xff, count = descriptor >> 24 & 0xff;
        if (first + count > 32)
            return false;
        found_slots = ((UINT64_C(1) << count) - 1) << first;
    } else if (kind == DESCRIPTOR_BITMAP) {
        found_slots = descriptor >> DESCRIPTOR_KIND_BITS << HEADER_SLOTS;
    } else if (kind == DESCRIPTOR_VECTOR ? descriptor & VECTOR_ELEMENT_KIND
                                         : (kind & DESCRIPTOR_HAS_NONE) != DESCRIPTOR_HAS_NONE) {
        return false;
    }
    *slots = (uint32_t)found_slots;
    return found_slots <= UINT32_MAX;
}
