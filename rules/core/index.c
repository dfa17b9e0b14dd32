#include "index.h"

/* Entries whose keys hash alike. The bounds repeat the root's, to turn most events away sooner. */
typedef struct kr_bucket {
    kr_node node;
    uint64_t lowest, highest;
    kr_span *root;
    kr_shelf *shelf;
} kr_bucket;

static inline uint64_t hash_fields(uint64_t scope, kr_fields fields, const kr_value *values)
{
    for (; fields; fields &= fields - 1)
        scope = kr_hash(scope, &values[__builtin_ctzll(fields)]);
    return scope;
}

static kr_shelf *shelf_for(kr_index *index, kr_fields equal, int ranged)
{
    kr_shelf **at = &index->shelves;
    while (*at && ((*at)->equal != equal || (*at)->ranged != ranged))
        at = &(*at)->next;
    if (!*at) {
        *at = kr_new(sizeof **at);
        (*at)->equal = equal;
        (*at)->ranged = ranged;
    }
    return *at;
}

static void narrow(kr_span *span, const kr_test *test)
{
    uint64_t rank = kr_rank(&test->value);
    bool strict = (test->op == KR_LT || test->op == KR_GT) && test->value.kind != KR_TEXT;
    if (test->op == KR_GT || test->op == KR_GE) {
        rank += strict && rank < UINT64_MAX;
        span->low = rank > span->low ? rank : span->low;
    } else {
        rank -= strict && rank > 0;
        span->high = rank < span->high ? rank : span->high;
    }
}

static void set_root(kr_bucket *bucket, kr_span *root)
{
    bucket->root = root;
    bucket->lowest = root->lowest;
    bucket->highest = root->highest;
}

void kr_index_add(kr_index *index, kr_entry *entry, uint64_t scope, uint64_t serial, const kr_test *tests,
                  size_t count, const uint8_t *kinds)
{
    kr_value wanted[KR_MAX_FIELDS];
    kr_fields equal = 0;
    int ranged = -1;
    entry->span = (kr_span){.high = UINT64_MAX, .serial = serial};
    for (const kr_test *test = tests; test < tests + count; test++) {
        if (test->value.kind != kinds[test->field])
            continue;
        if (test->op == KR_EQ) {
            equal |= UINT64_C(1) << test->field;
            wanted[test->field] = test->value;
        } else if (test->op >= KR_LT && test->op <= KR_GE && (ranged < 0 || ranged == test->field)) {
            ranged = test->field;
            narrow(&entry->span, test);
        }
    }
    kr_shelf *shelf = shelf_for(index, equal, ranged);
    uint64_t hash = hash_fields(scope, equal, wanted);
    kr_bucket *bucket = (kr_bucket *)kr_table_find(&shelf->buckets, hash);
    if (!bucket) {
        bucket = kr_new(sizeof *bucket);
        bucket->shelf = shelf;
        kr_table_add(&shelf->buckets, &bucket->node, hash);
    }
    set_root(bucket, kr_spans_add(bucket->root, &entry->span));
    entry->bucket = bucket;
    index->count++;
}

void kr_index_remove(kr_index *index, kr_entry *entry)
{
    kr_bucket *bucket = entry->bucket;
    if (!bucket)
        return;
    kr_span *root = kr_spans_remove(bucket->root, &entry->span);
    if (root) {
        set_root(bucket, root);
    } else {
        kr_table_remove(&bucket->shelf->buckets, &bucket->node);
        kr_give(bucket, sizeof *bucket);
    }
    entry->bucket = NULL;
    index->count--;
}

inline bool kr_index_search(const kr_index *index, uint64_t scope, const kr_value *values,
                            bool (*visit)(kr_span *, void *), void *argument)
{
    for (const kr_shelf *shelf = index->shelves; shelf; shelf = shelf->next) {
        kr_bucket *bucket = (kr_bucket *)kr_table_find(&shelf->buckets, hash_fields(scope, shelf->equal, values));
        if (!bucket)
            continue;
        uint64_t point = shelf->ranged < 0 ? 0 : kr_rank(&values[shelf->ranged]);
        if (point >= bucket->lowest && point <= bucket->highest &&
            !kr_spans_around(bucket->root, point, visit, argument))
            return false;
    }
    return true;
}

void kr_index_free(kr_index *index)
{
    for (kr_shelf *shelf = index->shelves, *next; shelf; shelf = next) {
        next = shelf->next;
        kr_table_clear(&shelf->buckets, NULL);
        kr_give(shelf, sizeof *shelf);
    }
    index->shelves = NULL;
}
