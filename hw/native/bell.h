/* A descriptor that one thread sleeps on, and that any thread or signal handler can make readable. */
#ifndef KR_BELL_H
#define KR_BELL_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    int fds[2]; /* sleep on the first */
    atomic_uint rung;
    bool is_open;
} kr_bell;

/* False, with errno, on failure. */
bool kr_bell_open(kr_bell *bell);
/* Does nothing to a zeroed or closed bell. */
void kr_bell_close(kr_bell *bell);

/* Safe in a signal handler. Costs a system call only the first time after a clear. */
void kr_bell_ring(kr_bell *bell);
/* Call before looking for work, so that work added during the look rings again. */
void kr_bell_clear(kr_bell *bell);

#endif
