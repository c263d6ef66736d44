/* The object stream of a full snapshot: records in the runtime's walk order, which is ascending
 * only within a region or block. Addresses are multiples of 8. A frame may end between any two
 * numbers, but not within a number or a string's text.
 *
 *   place    u 0, u generation, u space         holds for the objects that follow
 *   object   u class number << 2 | flags
 *            s gap / 8                          if OBJECT_HAS_GAP: its address, less the previous
 *                                               object's end rounded up to 8 (at first: 0)
 *            u size
 *            u length, u hash, u kept, UTF-16   if OBJECT_HAS_TEXT: a string's length, a hash of
 *                                               all of it, and its first `kept` code units
 *            references, then u 0
 *   reference
 *            u zigzag(slot - previous slot) + 1 (the previous slot is 0 at first)
 *            s (target - the object's address) / 8
 *
 * Null references are left out. A target that is no object's start is dropped by the recorder. */
#ifndef HEAPDB_WIRE_OBJECTS_H
#define HEAPDB_WIRE_OBJECTS_H

enum { OBJECT_HAS_GAP = 1, OBJECT_HAS_TEXT = 2, OBJECT_FLAG_BITS = 2 };

#endif
