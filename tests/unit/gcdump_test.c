#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "formats/fast_writer.h"
#include "formats/gcdump.h"
#include "formats/gcdump_export.h"
#include "formats/gcdump_import.h"
#include "formats/gcdump_names.h"
#include "toy_heap.h"

struct file {
    char *data;
    size_t size;
};

/* Small enough for each number of a node to take one byte. A type's index is its node's. */
struct tiny_node {
    const char *type;
    uint32_t size;
    uint64_t address;
    float multiplier;
    int children[5]; /* ended by 0 */
};

static const struct tiny_node tiny_heap[] = {
    {"UNDEFINED", 0, 0x500, 0, {0}},
    {"[.NET Roots]", 0, 0, 0, {2, 4, 5}},
    {"[static vars]", 0, 0, 0, {3}},
    {"[static var Shop.Cache<A,B>.Entries]", 0, 0, 0, {6}},
    {"[Pinned handles]", 0, 0, 0, {9}},
    {"[not reachable from roots]", 0, 0, 0, {10}},
    {"System.String[] (Ptrs,ElemSize=4)", 20, 0x304, 1, {7, 8, -1}},
    {"System.String", 14, 0x104, 10, {0}},
    {"System.String (Bytes > 1K)", 2000, 0x1004, 1, {0}},
    {"[RCW Shop.Printer]", 12, 0x204, 1, {0}},
    {"Shop.Dropped", 12, 0x404, 2.5F, {0}},
};

static void write_tiny_graph(struct fast_writer *writer)
{
    uint8_t data[128];
    uint32_t size = 0, offsets[COUNT_OF(tiny_heap)];
    fast_put_begin(writer, "Graphs.MemoryGraph", (struct fast_type){.version = 1});
    fast_put_int64(writer, 2058);
    fast_put_int32(writer, 1);
    fast_put_int32(writer, COUNT_OF(tiny_heap));
    for (int i = 0; i < (int)COUNT_OF(tiny_heap); i++) {
        fast_put_string(writer, tiny_heap[i].type);
        fast_put_int32(writer, tiny_heap[i].size);
        fast_put_string(writer, "C:\\Windows\\shop.dll");
        offsets[i] = size;
        data[size++] = (uint8_t)(i * 2);
        uint8_t *count = &data[size++];
        *count = 0;
        for (const int *child = tiny_heap[i].children; *child; child++, ++*count)
            data[size++] = (uint8_t)((*child < 0 ? 0 : *child) - i) & 0x7f;
    }
    fast_put_int32(writer, COUNT_OF(tiny_heap));
    for (size_t i = 0; i < COUNT_OF(tiny_heap); i++)
        fast_put_int32(writer, offsets[i]);
    fast_put_int32(writer, size);
    fast_put_bytes(writer, data, size);
    fast_put_int32(writer, COUNT_OF(tiny_heap));
    for (size_t i = 0; i < COUNT_OF(tiny_heap); i++)
        fast_put_int64(writer, tiny_heap[i].address);
    fast_put_byte(writer, TAG_END);
}

/* A 32-bit heap, laid out as PerfView does it. */
static struct file tiny_dump(bool is_sampled, const char *log)
{
    struct file file;
    struct fast_writer writer = {.out = open_memstream(&file.data, &file.size)};
    REQUIRE(writer.out);
    fast_put_string(&writer, FAST_SIGNATURE);
    fast_put_begin(&writer, "GCHeapDump", (struct fast_type){10, 8});
    write_tiny_graph(&writer);
    fast_put_byte(&writer, 0);
    fast_put_float(&writer, is_sampled ? 3 : 1);
    fast_put_float(&writer, is_sampled ? 3 : 1);
    fast_put_bytes(&writer, (uint8_t[]){TAG_NULL, TAG_NULL}, 2);
    fast_put_string(&writer, log);
    fast_put_int64(&writer, GCDUMP_UNIX_EPOCH_TICKS + 86400 * INT64_C(10000000));
    fast_put_string(&writer, "HOST");
    fast_put_string(&writer, "Shop \xf0\x9f\x9b\x92 \xc3\xa9\xff");
    fast_put_int32(&writer, 4242);
    fast_put_int64(&writer, 0);
    fast_put_int64(&writer, 8192);
    fast_put_int32(&writer, is_sampled ? COUNT_OF(tiny_heap) : 0);
    for (size_t i = 0; is_sampled && i < COUNT_OF(tiny_heap); i++)
        fast_put_float(&writer, tiny_heap[i].multiplier);
    fast_put_byte(&writer, TAG_END);
    fast_put_trailer(&writer);
    fclose(writer.out);
    return file;
}

static struct store *empty_store(void)
{
    struct store *store;
    MUST(store_open("test", STORE_TEMPORARY, &store, &fixture_error));
    return store;
}

static bool try_import(struct store *store, struct file file, struct snapshot *snapshot)
{
    struct gcdump_source source = {.path = "a", .data = (uint8_t *)file.data, .size = file.size};
    return gcdump_import(store, &source, snapshot, &fixture_error);
}

/* For `make fuzz-gcdump`. */
static void keep_as_seed(struct file file)
{
    const char *folder = getenv("HEAPDB_FUZZ_SEEDS");
    if (!folder || file.size > 4096)
        return;
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%zu", folder, file.size);
    FILE *out = fopen(path, "w");
    REQUIRE(out);
    fwrite(file.data, 1, file.size, out);
    fclose(out);
}

static struct store *imported(struct file file, struct snapshot *snapshot)
{
    keep_as_seed(file);
    struct store *store = empty_store();
    MUST(try_import(store, file, snapshot));
    free(file.data);
    return store;
}

static struct file exported(struct store *store, const struct snapshot *snapshot)
{
    struct file file;
    FILE *out = open_memstream(&file.data, &file.size);
    REQUIRE(out);
    MUST(gcdump_export(store, snapshot, out, &fixture_error));
    fclose(out);
    return file;
}

#define CLASS_FIGURES "SELECT class, live_count, live_bytes FROM class_stats ORDER BY class"

static void only_objects_are_counted_and_bands_merge(void)
{
    struct snapshot snapshot;
    struct store *store = imported(tiny_dump(false, NULL), &snapshot);
    ASSERT_ROWS(store, CLASS_FIGURES,
                "Shop.Dropped|1|12;System.String|2|2014;System.String[]|1|20;"
                "[RCW Shop.Printer]|1|12;");
    ASSERT_ROWS(store, "SELECT DISTINCT module FROM classes", "shop.dll;");
    ASSERT_ROWS(store, "SELECT pid, date(started_at), ended_by FROM recordings",
                "4242|1970-01-02|import;");
    ASSERT_ROWS(store, "SELECT value FROM metadata WHERE key = 'command_line'",
                "Shop \xf0\x9f\x9b\x92 \xc3\xa9\xef\xbf\xbd;");
    CU_ASSERT(snapshot.ref_count == 2 && snapshot.working_set_bytes == 8192);
    CU_ASSERT(!snapshot.is_estimate && !snapshot.after_full_gc && !*snapshot.note);
    fixture_close(store);
}

static void roots_keep_their_kinds_and_names(void)
{
    struct snapshot snapshot;
    struct store *store = imported(tiny_dump(false, NULL), &snapshot);
    for (int round = 0; round < 2; round++) {
        ASSERT_ROWS(store, "SELECT object_id, kind, name FROM roots ORDER BY 1",
                    "2|pinned|-;3|static|Shop.Cache<A, B>.Entries;");
        struct file file = exported(store, &snapshot);
        fixture_close(store);
        store = imported(file, &snapshot);
    }
    fixture_close(store);
}

static void conservative_roots_come_back_as_such(void)
{
    struct toy toy = toy_begin();
    uint32_t cache = toy_root(&toy, ROOT_STATIC, "A.Cache", toy_object(&toy, "Cache", 24));
    toy_stack_word(&toy, "thread 1", toy_child(&toy, cache, ITEMS, "List", 24));
    toy_stack_word(&toy, "thread 1", toy_object(&toy, "Request", 24));
    toy_stack_word(&toy, NULL, toy_object(&toy, "Body", 24));
    toy_root(&toy, ROOT_STACK, "thread 1", toy_object(&toy, "Local", 24));
    struct snapshot snapshot = toy_store(&toy, true);
    struct store *store = imported(exported(toy.store, &snapshot), &snapshot);
    ASSERT_ROWS(
        store, "SELECT object_id, kind, name, is_conservative FROM roots",
        "1|static|A.Cache|0;2|stack|thread 1|1;3|stack|thread 1|1;4|stack|-|1;5|stack|thread 1|0;");
    fixture_close(store);
    toy_end(&toy);
}

static void a_sampled_dump_is_scaled_by_type_and_says_so(void)
{
    struct snapshot snapshot;
    struct store *store = imported(tiny_dump(true, NULL), &snapshot);
    ASSERT_ROWS(store, CLASS_FIGURES,
                "Shop.Dropped|3|30;System.String|11|2140;System.String[]|1|20;"
                "[RCW Shop.Printer]|1|12;");
    CU_ASSERT(snapshot.is_estimate && snapshot.stored_object_count == 5);
    CU_ASSERT(strstr(snapshot.note, "sampled") != NULL);
    struct file file = exported(store, &snapshot);
    fixture_close(store);
    fixture_close(imported(file, &snapshot));
    CU_ASSERT(snapshot.is_estimate && snapshot.object_count == 16);
}

static void a_dump_that_hit_its_limit_says_so(void)
{
    struct snapshot snapshot;
    const char *log = "[WARNING, exceeded the maximum number of node allowed 11]";
    fixture_close(imported(tiny_dump(false, log), &snapshot));
    CU_ASSERT(strstr(snapshot.note, "cut off") != NULL);
}

static void names_are_spelled_as_sos_spells_them(void)
{
    static const char *const cases[][2] = {
        {"Dictionary<A,List<B<,>>>[] (Bytes > 10K)", "Dictionary<A, List<B[,]>>[]"},
        {"System.Int32[,,] (Bytes > 1K,NoPtrs,ElemSize=4)", "System.Int32[,,]"},
        {"Map<A, B[,]>", "Map<A, B[,]>"},
        {"Shop.Cart+[]c__DisplayClass1_0", "Shop.Cart+<>c__DisplayClass1_0"},
        {"[] (Type  JSArray)", "[] (Type  JSArray)"},
        {"(Bytes > 1K)", "(Bytes > 1K)"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = gcdump_class_name(cases[i][0]);
        REQUIRE(name);
        CU_ASSERT_STRING_EQUAL(name, cases[i][1]);
        free(name);
    }
}

static struct file seeded_dump(uint64_t seed, size_t object_count, struct fixture_heap *heap)
{
    char name[32];
    snprintf(name, sizeof name, "gcdump-%d", (int)seed);
    int64_t recording_id;
    struct snapshot snapshot;
    struct store *store = fixture_record(scratch_path(name), &recording_id);
    *heap = fixture_heap_make(seed, object_count);
    MUST(fixture_heap_write(store, recording_id, heap, &snapshot, &fixture_error));
    struct file file = exported(store, &snapshot);
    fixture_close(store);
    return file;
}

static void a_heap_of_several_chunks_comes_back_from_a_gcdump(void)
{
    struct fixture_heap heap;
    struct snapshot snapshot;
    struct store *store = imported(seeded_dump(1, 70000, &heap), &snapshot);
    struct object_reader *reader;
    MUST(object_reader_open(store, &snapshot, &reader, &fixture_error));
    REQUIRE(snapshot.object_count == 70000 && snapshot.ref_count == (int64_t)heap.ref_count);
    size_t wrong = 0;
    for (uint32_t id = 1; id <= heap.object_count; id++) {
        struct object read, *given = &heap.objects[id - 1];
        wrong += !object_reader_get(reader, id, &read, &fixture_error) ||
                 read.address != given->address ||
                 read.size != (given->size > INT32_MAX ? INT32_MAX : given->size) ||
                 (given->space == SPACE_SMALL && read.generation != given->generation);
    }
    for (size_t index = 0, seen = 0; seen < heap.ref_count; index++) {
        struct ref_chunk chunk;
        MUST(object_reader_refs(reader, index, &chunk, &fixture_error));
        REQUIRE(chunk.count);
        for (uint32_t i = 0; i < chunk.count; i++, seen++)
            wrong += chunk.refs[i].from_id != heap.refs[seen].from_id ||
                     chunk.refs[i].to_id != heap.refs[seen].to_id;
    }
    CU_ASSERT_EQUAL(wrong, 0);
    object_reader_close(reader);
    fixture_close(store);
    fixture_heap_free(&heap);
}

/* In a block of its own, so that the sanitizers see a read past its end. */
static struct file copy_of(struct file file, size_t size)
{
    struct file copy = {malloc(size), size};
    REQUIRE(copy.data);
    memcpy(copy.data, file.data, size);
    return copy;
}

static void a_dump_that_is_cut_short_anywhere_is_refused(void)
{
    enum { TRAILER_SIZE = 13 }; /* it only indexes the regions, and this dump has none */
    struct file file = tiny_dump(true, "log");
    struct store *store = empty_store();
    struct snapshot snapshot;
    for (size_t size = 1; size < file.size - TRAILER_SIZE; size++) {
        struct file cut = copy_of(file, size);
        CU_ASSERT(!try_import(store, cut, &snapshot));
        free(cut.data);
    }
    ASSERT_ROWS(store, "SELECT count(*) FROM recordings", "0;");
    fixture_close(store);
    free(file.data);
}

static void a_damaged_dump_is_refused_or_keeps_its_total(void)
{
    struct file file = tiny_dump(false, "log");
    struct store *store = empty_store();
    uint64_t seed = 7;
    int accepted = 0, rounds = 1500;
    for (int round = 0; round < rounds; round++) {
        struct file damaged = copy_of(file, file.size);
        for (int i = 0; i <= round % 3; i++)
            damaged.data[seeded_random(&seed) % file.size] = (char)seeded_random(&seed);
        struct snapshot snapshot;
        MUST(store_begin(store, &fixture_error));
        if (try_import(store, damaged, &snapshot)) {
            CU_ASSERT(snapshot.is_estimate || snapshot.total_bytes == 2058);
            accepted++;
        }
        store_rollback(store);
        free(damaged.data);
    }
    CU_ASSERT(accepted > 0 && accepted < rounds);
    fixture_close(store);
    free(file.data);
}

CU_TestInfo gcdump_tests[] = {
    {"conservative roots come back as such", conservative_roots_come_back_as_such},
    {"only objects are counted, and size bands merge", only_objects_are_counted_and_bands_merge},
    {"roots keep their kinds and names", roots_keep_their_kinds_and_names},
    {"a sampled dump is scaled by type and says so", a_sampled_dump_is_scaled_by_type_and_says_so},
    {"a dump that hit its limit says so", a_dump_that_hit_its_limit_says_so},
    {"names are spelled as SOS spells them", names_are_spelled_as_sos_spells_them},
    {"a heap of several chunks comes back from a gcdump",
     a_heap_of_several_chunks_comes_back_from_a_gcdump},
    {"a dump that is cut short anywhere is refused", a_dump_that_is_cut_short_anywhere_is_refused},
    {"a damaged dump is refused or keeps its total", a_damaged_dump_is_refused_or_keeps_its_total},
    CU_TEST_INFO_NULL,
};
