/* A tree of closed intervals that finds those around a point without visiting the rest. */
#ifndef KR_SPANS_H
#define KR_SPANS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct kr_span {
    uint64_t lowest, highest; /* over this subtree */
    uint64_t low, high;       /* the caller sets these two, and `serial`, which must be unique */
    uint64_t serial;
    struct kr_span *left, *right;
} kr_span;

/* Each returns the new root. An empty tree is NULL. */
kr_span *kr_spans_add(kr_span *root, kr_span *span);
kr_span *kr_spans_remove(kr_span *root, kr_span *span);

/* Stops and returns false as soon as `visit` does. */
bool kr_spans_around(kr_span *root, uint64_t point, bool (*visit)(kr_span *, void *), void *argument);

#endif
