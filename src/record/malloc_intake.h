/* Taking in what an agent found in malloc's heap (wire/malloc.h). */
#ifndef HEAPDB_RECORD_MALLOC_INTAKE_H
#define HEAPDB_RECORD_MALLOC_INTAKE_H

#include "record/intake.h"

/* Adds to `intake->memory`. */
bool malloc_intake_accept(struct intake *intake, struct decoder *decoder, struct error *error);

#endif
