#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                               \
    do {                                                                               \
        if (!(condition)) {                                                            \
            fprintf(stderr, "%s:%d: %s: not %s\n", __FILE__, __LINE__, __func__, #condition); \
            abort();                                                                   \
        }                                                                              \
    } while (0)

#define RUN(test) (test(), printf("ok %s\n", #test))

void test_ring(void);
void test_overflow(void);
void test_merger(void);

#endif
