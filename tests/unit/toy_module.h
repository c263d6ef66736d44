/* A small module, written out byte by byte as ECMA-335 lays it down:
 *
 *   <Module>             method Global
 *   Shop.Crate`1         [Flags] [Mark]; fields Items (a List<T>.Enumerator) and Count (a static
 *                        int); method Pack
 *   Shop.Crate`1+Lid`1   no members
 *   Shop.MarkAttribute   [Flags]; method .ctor
 *   Loop                 nested in itself; has the filler fields
 */
#ifndef HEAPDB_TESTS_TOY_MODULE_H
#define HEAPDB_TESTS_TOY_MODULE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    TOY_CRATE = 0x02000002,
    TOY_LID,
    TOY_MARK,
    TOY_LOOP,
    TOY_ENUMERATOR = 0x01000002,
    TOY_ITEMS = 0x04000001,
    TOY_COUNT,
    TOY_GLOBAL = 0x06000001,
    TOY_PACK,
    TOY_CONSTRUCTOR,
};

struct toy_options {
    uint32_t filler_fields;
    bool has_wide_heaps, has_extra_word, is_unsorted;
    const char *tables_name; /* in place of "#~" */
    const char *pack_name;   /* in place of "Pack" */
};

/* The caller frees `bytes`. */
struct toy_bytes {
    uint8_t *bytes;
    size_t size;
};

struct toy_bytes toy_metadata(struct toy_options options);
/* A PE image around it, as in a file or as mapped. The metadata comes last. */
struct toy_bytes toy_image(struct toy_bytes metadata, bool is_flat, bool is_64_bit);

#endif
