/* How agent and recorder find each other.
 *
 * Sockets are in the abstract namespace of the target's network namespace, so they need no
 * writable folder and leave nothing behind. A name is a prefix below and 32 random hex digits.
 * Both sides check the peer's credentials. */
#ifndef HEAPDB_WIRE_RENDEZVOUS_H
#define HEAPDB_WIRE_RENDEZVOUS_H

enum { RENDEZVOUS_RANDOM_DIGITS = 32 };

/* An agent loaded at start-up listens here for the life of its process. */
#define RENDEZVOUS_RESIDENT "heapdb-resident-"
/* The recorder of a launched program listens here. */
#define RENDEZVOUS_LAUNCH "heapdb-launch-"
/* An attached CoreCLR agent listens on the name that the attach request gives as its client data,
 * serves one connection, and detaches. It keeps the socket until it has left the runtime, so a
 * RENDEZVOUS_MAIN socket in a process means that the main profiler slot is taken by one of ours. */
#define RENDEZVOUS_MAIN "heapdb-main-"
#define RENDEZVOUS_GUEST "heapdb-guest-"

/* Options of an agent loaded at start-up, separated by commas. Both agents read this variable;
 * Mono's also takes them as `--profile=heapdb:OPTIONS`.
 *   wait[=SECONDS]  hold the program until a recorder sends WIRE_RELEASE, or leaves
 *   connect=NAME    call a launching recorder and wait likewise; it hangs up on processes that
 *                   it does not want
 *   alloc           prepare for allocation tracking where a runtime can only start with it
 *   alloc=exact     the same, for counting every object */
#define RENDEZVOUS_OPTIONS_VARIABLE "HEAPDB_AGENT"

/* On CoreCLR the class id picks the agent's role; each attach makes a separate instance.
 *
 * Main: holds the main profiler slot, which turns background GC off, waits for a running one, and
 *   gives all roots. It hangs up after one snapshot.
 * Guest: notification-only; leaves the GC alone and follows its events. For timelines, for
 *   start-up (CORECLR_NOTIFICATION_PROFILERS), and when another profiler holds the main slot. It
 *   cannot see a background collection that began before it came, and then sets HELLO_WANTS_FENCE.
 * Fence: takes the main slot as Main does, and leaves at once; nobody connects to it. When its
 *   attach succeeds, the recorder sends the guest WIRE_FENCED. A guest without a fence still works,
 *   by slower means. */
#define CLSID_TEXT_MAIN "{6865A9DB-7C31-4E0B-9D52-3F8B1A6C4E01}"
#define CLSID_TEXT_GUEST "{6865A9DB-7C31-4E0B-9D52-3F8B1A6C4E02}"
#define CLSID_TEXT_FENCE "{6865A9DB-7C31-4E0B-9D52-3F8B1A6C4E03}"

/* The result of an attach as Main or Fence that may have crossed the start of a background
 * collection. The runtime knows it as a profiler that declines, and logs no error. */
#define RENDEZVOUS_ATTACH_AGAIN 0x80131375u
/* The result of an attach to a runtime in which the agent cannot keep other profilers safe. */
#define RENDEZVOUS_UNKNOWN_RUNTIME 0xA0DB0001u

enum agent_role { ROLE_MAIN = 1, ROLE_GUEST, ROLE_FENCE }; /* the class id's last byte */

/* The 16 bytes of a role's class id, as they lie in memory and on the diagnostics socket. */
#define CLSID_BYTES(role)                                                                          \
    {                                                                                              \
        0xDB, 0xA9, 0x65, 0x68, 0x31, 0x7C, 0x0B, 0x4E, 0x9D, 0x52, 0x3F, 0x8B, 0x1A, 0x6C, 0x4E,  \
            (unsigned char)(role)                                                                  \
    }

#endif
