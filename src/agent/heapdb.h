/* What a program can ask of a heapdb agent that was loaded when the program started.
 * Look these up with dlsym, so that the program also runs without one. */
#ifndef HEAPDB_H
#define HEAPDB_H

#ifdef __cplusplus
extern "C" {
#endif

/* Names this moment. The name is UTF-8, cut at 119 bytes. A recorder that connects later still
 * gets the first 64 checkpoints and the latest 4,032. */
void heapdb_checkpoint(const char *name);

#define HEAPDB_SNAPSHOT_FULL 1 /* with every object and reference */
#define HEAPDB_SNAPSHOT_GC 2   /* after a full collection */

/* Asks the connected recorder for a labelled snapshot, and waits for up to two minutes until it
 * is taken. Returns 1 if a recorder answered, else 0. */
int heapdb_snapshot(const char *label, unsigned flags);

#ifdef __cplusplus
}
#endif

#endif
