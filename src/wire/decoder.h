/* Reading the payloads of wire/wire.h, which come from another process and are not trusted.
 *
 * A cursor that meets a cut-off or out-of-range value turns bad, stays bad, and gives zeros and
 * empty text from then on; so a message is read in full and checked once. */
#ifndef HEAPDB_WIRE_DECODER_H
#define HEAPDB_WIRE_DECODER_H

#include <stdbool.h>
#include <stddef.h>

#include "wire/wire.h"

/* Keeps sums of figures, and differences of times, far from overflow. */
#define DECODE_MAX_FIGURE ((UINT64_C(1) << 62) - 1)

struct decoder {
    const uint8_t *at, *end;
    bool is_bad;
};

struct decoder decoder_over(const uint8_t *payload, size_t size);
/* For the lists that run to the end of a payload. */
bool decoder_has_more(const struct decoder *decoder);

uint64_t decode_unsigned(struct decoder *decoder, uint64_t highest);
int64_t decode_signed(struct decoder *decoder);
/* A count, size or time. */
int64_t decode_figure(struct decoder *decoder);
/* The same, or WIRE_UNMEASURED. */
int64_t decode_maybe(struct decoder *decoder);
uint32_t decode_class_number(struct decoder *decoder);
/* Copies what fits, in whole characters, and ends it with a NUL; one inside becomes '?'. */
void decode_text(struct decoder *decoder, char *text, size_t capacity);

/* `summary->note` is pointed at `note`. */
void decode_summary(struct decoder *decoder, struct wire_summary *summary, char *note,
                    size_t note_capacity);

struct wire_estimate {
    int64_t heap_bytes, object_count, pause_ns, target_bytes, file_bytes; /* or WIRE_UNMEASURED */
    enum wire_method method;
};

void decode_estimate(struct decoder *decoder, struct wire_estimate *estimate);

#endif
