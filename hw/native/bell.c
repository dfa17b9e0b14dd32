#define _POSIX_C_SOURCE 200809L
#include "bell.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

bool kr_bell_open(kr_bell *bell)
{
    if (pipe(bell->fds) != 0)
        return false;
    for (int end = 0; end < 2; end++) {
        fcntl(bell->fds[end], F_SETFL, O_NONBLOCK);
        fcntl(bell->fds[end], F_SETFD, FD_CLOEXEC);
    }
    atomic_init(&bell->rung, 0);
    return bell->is_open = true;
}

void kr_bell_close(kr_bell *bell)
{
    if (!bell->is_open)
        return;
    bell->is_open = false;
    close(bell->fds[0]);
    close(bell->fds[1]);
}

void kr_bell_ring(kr_bell *bell)
{
    if (!bell->is_open || atomic_exchange(&bell->rung, 1))
        return;
    int interrupted_errno = errno;
    /* Only a full pipe refuses, and that is readable already. */
    if (write(bell->fds[1], "", 1) < 0)
        errno = interrupted_errno;
}

void kr_bell_clear(kr_bell *bell)
{
    char rings[16];
    while (read(bell->fds[0], rings, sizeof rings) == sizeof rings) {
    }
    atomic_exchange(&bell->rung, 0);
}
