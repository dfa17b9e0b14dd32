/* Finds the tests that an event may pass: by hash on those for equality, then by one range.
 *
 * It gives candidates. The caller makes sure with kr_tests_pass.
 */
#ifndef KR_INDEX_H
#define KR_INDEX_H

#include "list.h"
#include "spans.h"
#include "table.h"
#include "value.h"

/* The entries that ask for equality on the same fields, and for a range on the same one. */
typedef struct kr_subindex {
    struct kr_subindex *next;
    kr_fields equal;
    int ranged; /* a field, or -1 */
    kr_table buckets;
} kr_subindex;

/* All zeros is empty. */
typedef struct {
    kr_subindex *subindexes;
    size_t count;
} kr_index;

typedef struct {
    kr_span span;
    struct kr_bucket *bucket; /* NULL while in no index */
} kr_entry;

/* The entry is found only by searches with the same `scope`. `kinds` are those of the event's fields. */
void kr_index_add(kr_index *index, kr_entry *entry, uint64_t scope, uint64_t serial, const kr_test *tests,
                  size_t count, const uint8_t *kinds);
void kr_index_remove(kr_index *index, kr_entry *entry); /* added or not */

/* Visits each candidate's span. Stops and returns false as soon as `visit` does. */
bool kr_index_search(const kr_index *index, uint64_t scope, const kr_value *values,
                     bool (*visit)(kr_span *, void *), void *argument);

void kr_index_free(kr_index *index); /* once empty */

#endif
