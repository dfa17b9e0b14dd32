#define _POSIX_C_SOURCE 200809L
#include "clock.h"

#include <time.h>

int64_t kr_now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * KR_SECOND_NS + now.tv_nsec;
}
