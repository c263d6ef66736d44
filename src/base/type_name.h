/* Takes a type's name apart, as heapdb, C#, reflection or dotnet-gcdump spells it. */
#ifndef HEAPDB_BASE_TYPE_NAME_H
#define HEAPDB_BASE_TYPE_NAME_H

#include "base/span.h"

/* "int" for System.Int32; NULL if C# has no keyword for the class. */
const char *type_keyword_for(struct span class);

enum { TYPE_NAME_MAX_PARTS = 32 };

/* Shop.Outer<A>+Inner<B>[] has the words Shop, Outer and Inner, the arguments A and B, and the
 * suffix []. Keywords and tuples come out as the classes that they stand for. */
struct type_name {
    struct span words[TYPE_NAME_MAX_PARTS], arguments[TYPE_NAME_MAX_PARTS];
    size_t word_count, argument_count; /* an argument is empty in List<> and List`1 */
    struct span stem;                  /* all but the suffix */
    struct span suffix;                /* of arrays and pointers */
    bool is_nullable;                  /* the stem ends in ?, and then there are no words */
};

/* Parses one level, and leaves the arguments as text. False if it is no type's name. */
bool type_name_parse(struct span text, struct type_name *name);

#endif
