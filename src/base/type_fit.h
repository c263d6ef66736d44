/* How well a name that a person typed fits a class's full name. */
#ifndef HEAPDB_BASE_TYPE_FIT_H
#define HEAPDB_BASE_TYPE_FIT_H

#include <stddef.h>

/* The liberties that a fit takes, as bits. The smaller their sum, the better it is. */
enum {
    FIT_SHORTENED = 1,     /* Order for Shop.Order */
    FIT_ANY_ARGUMENTS = 2, /* Task for Task<System.Int32> */
    FIT_OTHER_CASE = 4,    /* order for Order */
    FIT_OUTER_UNKNOWN = 8, /* Outer.Inner for Inner, which is all that dotnet-gcdump keeps */
    FIT_NONE = 16,         /* this or more: it does not fit */
};
unsigned type_fit(const char *typed, const char *class_name);

/* How far a name that does not fit is from the class's; SIZE_MAX if they are nothing alike. */
size_t type_distance(const char *typed, const char *class_name);

#endif
