/* A descriptor that one thread sleeps on, and that any thread or signal handler can make readable. */
#ifndef KR_WAKEUP_H
#define KR_WAKEUP_H

#include <stdatomic.h>
#include <stdbool.h>

typedef struct {
    int fds[2]; /* sleep on the first */
    atomic_uint signalled;
    bool is_open;
} kr_wakeup;

/* False, with errno, on failure. */
bool kr_wakeup_open(kr_wakeup *wakeup);
/* Does nothing to a zeroed or closed wakeup. */
void kr_wakeup_close(kr_wakeup *wakeup);

/* Safe in a signal handler. Costs a system call only the first time after a clear. */
void kr_wakeup_signal(kr_wakeup *wakeup);
/* Call before looking for work, so that work added during the look signals again. */
void kr_wakeup_clear(kr_wakeup *wakeup);

#endif
