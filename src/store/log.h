/* The write-ahead log. A file has one only while it is written, so that readers and recorders never
 * wait for each other and a finished recording is one file. */
#ifndef HEAPDB_STORE_LOG_H
#define HEAPDB_STORE_LOG_H

#include "store/store.h"

bool log_start(struct store *store, struct error *error);
/* Copies the log into the file and removes it. False while another process uses the file. */
bool log_end(struct store *store);

/* How much of the log is in the file itself. */
enum folding { FOLDED, HELD_UP, FAILED };

enum folding log_fold_patiently(struct store *store, struct error *error);

#endif
