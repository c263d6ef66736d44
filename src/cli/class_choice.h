/* Finds the classes that a typed name means, for every command that takes one. */
#ifndef HEAPDB_CLI_CLASS_CHOICE_H
#define HEAPDB_CLI_CLASS_CHOICE_H

#include "base/class_glob.h"
#include "store/store.h"

enum class_choice { CHOOSE_ALL_THAT_FIT, CHOOSE_ONE };

/* A pattern that matches a class of the files stays a pattern. Anything else is taken as a name,
 * and a note says for which classes. Finding none is no failure, and neither is a NULL `typed`.
 * Free the glob, also on failure. */
bool choose_classes(const char *typed, struct store *const *stores, size_t store_count,
                    enum class_choice choice, struct class_glob *glob, struct error *error);

#endif
