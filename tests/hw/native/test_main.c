#define _POSIX_C_SOURCE 200809L
#include <unistd.h>

#include "check.h"

int main(void)
{
    alarm(600); /* A hang must fail too. */
    setvbuf(stdout, NULL, _IOLBF, 0);
    test_ring();
    test_overflow();
    test_merger();
    return 0;
}
