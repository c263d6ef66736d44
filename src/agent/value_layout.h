/* Writing the fields of a WIRE_VALUE_LAYOUT (wire/values.h), for either runtime. A field that does
 * not fit is left out. */
#ifndef HEAPDB_AGENT_VALUE_LAYOUT_H
#define HEAPDB_AGENT_VALUE_LAYOUT_H

#include "agent/message.h"
#include "base/bounded_text.h"
#include "wire/values.h"

enum { VALUE_PATH_CAPACITY = 1024, VALUE_MAX_EMBEDDING = 32 };

struct value_writer {
    struct message *message;
    struct text path; /* the name that the next field gets, such as "entry.key" */
    uint32_t field_count;
};

bool value_writer_is_full(const struct value_writer *writer);

void value_writer_add(struct value_writer *writer, enum value_type type, uint64_t offset);

/* On true, add its members and end it. `bytes` are as many as `type` has. */
bool value_writer_begin_enum(struct value_writer *writer, enum value_type type, uint64_t offset,
                             const char *name);
void value_writer_add_member(struct value_writer *writer, enum value_type type, const char *name,
                             const void *bytes);
void value_writer_end_enum(struct value_writer *writer);

/* After the fields of a struct of the core library, which began when `field_count` was
 * `count_before`. `name` has its namespace. */
void value_writer_end_core_struct(struct value_writer *writer, const char *name, uint64_t offset,
                                  uint32_t count_before);

#endif
