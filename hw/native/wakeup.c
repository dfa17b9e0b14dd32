#define _POSIX_C_SOURCE 200809L
#include "wakeup.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool kr_wakeup_open(kr_wakeup *wakeup)
{
    if (pipe(wakeup->fds) != 0)
        return false;
    for (int end = 0; end < 2; end++) {
        fcntl(wakeup->fds[end], F_SETFL, O_NONBLOCK);
        fcntl(wakeup->fds[end], F_SETFD, FD_CLOEXEC);
    }
    atomic_init(&wakeup->signalled, 0);
    return wakeup->is_open = true;
}

void kr_wakeup_close(kr_wakeup *wakeup)
{
    if (!wakeup->is_open)
        return;
    wakeup->is_open = false;
    close(wakeup->fds[0]);
    close(wakeup->fds[1]);
}

void kr_wakeup_signal(kr_wakeup *wakeup)
{
    if (!wakeup->is_open || atomic_exchange(&wakeup->signalled, 1))
        return;
    int interrupted_errno = errno;
    /* Only a full pipe refuses, and that is readable already. */
    if (write(wakeup->fds[1], "", 1) < 0)
        errno = interrupted_errno;
}

void kr_wakeup_clear(kr_wakeup *wakeup)
{
    char rings[16];
    while (read(wakeup->fds[0], rings, sizeof rings) == sizeof rings) {
    }
    atomic_exchange(&wakeup->signalled, 0);
}
