/* The bounded buffer between a walk and the socket: a ring of blocks, each of whole frames.
 * Everything between opening and `stream_drain` may run while the world is stopped. */
#ifndef HEAPDB_AGENT_STREAM_H
#define HEAPDB_AGENT_STREAM_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    STREAM_BLOCK_SIZE = 128 << 10,
    STREAM_BLOCK_COUNT = 64,
    STREAM_LARGE_BLOCK_COUNT = 96,
    /* A recorder that reads nothing for this long is taken for stopped. */
    STREAM_STALL_MS = 2500,
    STREAM_PATIENT_STALL_MS = 60000,
};

enum stream_state { STREAM_OK, STREAM_STALLED, STREAM_PAST_DEADLINE };

/* A thread that sends the full blocks, so that another core does the kernel's copying. While it
 * runs, it alone writes to the socket and changes `sent_count` and `first_sent`. */
struct stream_sender {
    bool is_running;
    pthread_t thread;
    int doorbell; /* an eventfd, which it sleeps on until it is first needed */
    atomic_bool must_stop, has_lost_socket;
};

/* Streams that share a socket take turns at it. A turn never waits. */
struct stream_outlet {
    atomic_bool is_taken;
    bool is_broken;
    struct stream *unfinished; /* has sent a part of a block, whose rest must come next; or NULL */
};

struct stream {
    uint8_t *at, *limit; /* the open frame's end, and its block's */
    uint8_t *frame;      /* the open frame's header, or NULL */
    uint32_t frame_type;
    int socket;
    uint8_t *blocks;
    uint32_t block_count;
    uint32_t mapped_count; /* with those that it has lent; 0 if its own are borrowed */
    uint32_t sizes[STREAM_LARGE_BLOCK_COUNT];
    _Atomic uint32_t full_count, sent_count; /* the blocks between them wait to be sent */
    size_t first_sent;                       /* how much of the first of those has gone */
    struct stream_sender sender;
    struct stream_outlet *outlet; /* NULL while it has the socket to itself */
    struct stream_outlet own_outlet;
    bool is_sending; /* once the ring has run short; a small heap is sent after the pause */
    int stall_ms;
    uint64_t deadline_ns;    /* no wait for the recorder goes past it */
    enum stream_state state; /* after a failure, what is written is thrown away */
};

/* Faults the whole buffer in. `block_count` is one of the two above. */
bool stream_open(struct stream *stream, int socket, uint32_t block_count);
/* Until `stream_drain`, and the stream must not move meanwhile. If no thread can be had, the writer
 * sends. */
void stream_start_sender(struct stream *stream);
/* Opens `borrower`, for another thread, with the ring's last blocks and the same socket. Only
 * before the first block is full, and with no sender. Neither may move until it is taken back. */
void stream_lend(struct stream *stream, struct stream *borrower, uint32_t block_count);
/* As `stream_drain` for a borrower, once no other thread writes. After a failure, here or earlier,
 * neither stream sends any more. */
bool stream_take_back(struct stream *stream, struct stream *borrower, bool keep, int patience_ms);
/* Empties it, for a writer that keeps nobody waiting and so can be patient. */
void stream_restart(struct stream *stream, int socket);
/* Takes a zeroed stream too. */
void stream_close(struct stream *stream);

/* Makes the open frame one of `type` with room for `size` bytes at `stream->at`. */
void stream_reserve(struct stream *stream, uint32_t type, size_t size);
void stream_end_frame(struct stream *stream);

/* Sends the rest; or, without `keep`, only what completes a block that is partly sent.
 * False means that the socket is of no more use. */
bool stream_drain(struct stream *stream, bool keep, int patience_ms);

#endif
