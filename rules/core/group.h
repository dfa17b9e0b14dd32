/* The rows of a window that share a key, and their aggregates.
 *
 * Where rows leave oldest first, the group is a queue made of two stacks: each of the older rows
 * holds the summary from itself to the last of them, and one more summary covers the newer rows.
 * That is O(1) amortised. Where they leave in any order, a tree of summaries makes it O(log n).
 */
#ifndef KR_GROUP_H
#define KR_GROUP_H

#include "keyed.h"
#include "list.h"
#include "summary.h"

typedef enum { KR_OLDEST_FIRST, KR_ANY_ORDER, KR_NEVER_LEAVE } kr_leaving;

/* What all the groups of a window share. */
typedef struct {
    KR_VECTOR(kr_aggregate) aggregates;
    KR_VECTOR(kr_aggregate *) summarised;
    size_t distincts;   /* aggregates that count a field's distinct values */
    bool counts_types;  /* one counts distinct types */
    kr_leaving leaving;
    kr_table seen;      /* each group's distinct values */
} kr_layout;

typedef struct {
    kr_link by_age, in_group, in_partition;
    kr_node by_number;
    int64_t stamp_ns;
    uint64_t number;
    uint32_t type, leaf; /* its place in the tree */
    kr_event *event;     /* NULL if it has no fields */
    struct kr_group *group; /* NULL if it only takes up a place */
    struct kr_partition *partition;
    kr_summary summaries[];
} kr_row;

typedef struct kr_group {
    kr_keyed keyed;
    int64_t count, distinct_types;
    kr_link rows, in_window, in_changed;
    kr_event *newest;
    KR_VECTOR(uint32_t) rows_by_type;
    int64_t *distinct_values;
    size_t older; /* rows in the older stack */
    bool stale;   /* a row left out of turn, so the stacks must be built again */
    KR_VECTOR(kr_row *) leaves;
    kr_summary *tree;
    kr_summary newer[];
} kr_group;

/* Call once the aggregates are in. */
void kr_layout_finish(kr_layout *layout);
void kr_layout_free(kr_layout *layout);

size_t kr_row_size(const kr_layout *layout);
size_t kr_group_size(const kr_layout *layout);

void kr_group_init(kr_group *group, const kr_layout *layout); /* zeroed before */
void kr_group_free(kr_group *group, const kr_layout *layout); /* all but its key and itself */

void kr_group_add(kr_group *group, kr_layout *layout, kr_row *row);
void kr_group_remove(kr_group *group, kr_layout *layout, kr_row *row);
kr_value kr_group_value(kr_group *group, kr_layout *layout, size_t aggregate);

#endif
