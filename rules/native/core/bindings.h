/* The events that a partial match has bound so far. Shared and unchanging; NULL binds nothing. */
#ifndef KR_BINDINGS_H
#define KR_BINDINGS_H

#include "event.h"

typedef struct kr_bindings {
    uint32_t references, slots;
    kr_event *events[];
} kr_bindings;

kr_bindings *kr_bindings_hold(kr_bindings *bindings);
void kr_bindings_release(kr_bindings *bindings);

/* Both return a new reference. */
kr_bindings *kr_bindings_with(const kr_bindings *base, size_t slots, size_t slot, kr_arrival *arrival);
/* What `left` and `right` have each added to `base`. */
kr_bindings *kr_bindings_merge(const kr_bindings *base, kr_bindings *left, kr_bindings *right);

static inline kr_event *const *kr_bound_events(const kr_bindings *bindings)
{
    return bindings ? bindings->events : NULL;
}

#endif
