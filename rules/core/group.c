#include "group.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    kr_keyed keyed;
    int64_t rows;
} kr_seen;

#define EACH_SUMMARY(i, layout) for (size_t i = 0; i < (layout)->summarised.count; i++)

void kr_layout_finish(kr_layout *layout)
{
    for (size_t i = 0; i < layout->aggregates.count; i++) {
        kr_aggregate *aggregate = &layout->aggregates.items[i];
        if (aggregate->field < 0) {
            layout->counts_types |= aggregate->function == KR_DISTINCT;
        } else if (aggregate->function == KR_DISTINCT) {
            aggregate->place = layout->distincts++;
        } else {
            aggregate->place = layout->summarised.count;
            KR_APPEND(layout->summarised, aggregate);
        }
    }
}

static void dispose_seen(kr_node *node)
{
    kr_event_release(((kr_seen *)node)->keyed.key);
    kr_give(node, sizeof(kr_seen));
}

void kr_layout_free(kr_layout *layout)
{
    kr_table_clear(&layout->seen, dispose_seen);
    free(layout->aggregates.items);
    free(layout->summarised.items);
}

size_t kr_row_size(const kr_layout *layout)
{
    return sizeof(kr_row) + (layout->leaving == KR_OLDEST_FIRST ? layout->summarised.count * sizeof(kr_summary) : 0);
}

size_t kr_group_size(const kr_layout *layout)
{
    return sizeof(kr_group) + layout->summarised.count * sizeof(kr_summary);
}

void kr_group_init(kr_group *group, const kr_layout *layout)
{
    kr_list_init(&group->rows);
    kr_list_init(&group->in_changed);
    if (layout->distincts)
        group->distinct_values = kr_resize(NULL, 0, layout->distincts, sizeof *group->distinct_values);
}

void kr_group_free(kr_group *group, const kr_layout *layout)
{
    EACH_SUMMARY(i, layout)
        if (layout->leaving == KR_NEVER_LEAVE && kr_chooses_a_row(layout->summarised.items[i]))
            kr_event_release(group->newer[i].chosen);
    kr_event_release(group->newest);
    free(group->rows_by_type.items);
    free(group->distinct_values);
    free(group->leaves.items);
    free(group->tree);
}

/* Distinct counts */

KR_APART static void count_values(kr_group *group, kr_layout *layout, const kr_row *row, int change)
{
    for (size_t i = 0; i < layout->aggregates.count; i++) {
        const kr_aggregate *aggregate = &layout->aggregates.items[i];
        if (aggregate->function != KR_DISTINCT || aggregate->field < 0 ||
            row->event->values[aggregate->field].kind == KR_NULL)
            continue;
        int64_t *distinct = &group->distinct_values[aggregate->place];
        kr_value parts[] = {kr_integer((intptr_t)distinct), row->event->values[aggregate->field]};
        kr_key key = {parts, NULL, 2};
        kr_seen *seen = (kr_seen *)kr_keyed_find(&layout->seen, key);
        if (!seen) {
            seen = (kr_seen *)kr_keyed_add(&layout->seen, key, sizeof *seen);
            ++*distinct;
        }
        if ((seen->rows += change) == 0) {
            kr_keyed_remove(&layout->seen, &seen->keyed, sizeof *seen);
            --*distinct;
        }
    }
}

KR_APART static void make_room_for_type(kr_group *group, uint32_t type)
{
    while (group->rows_by_type.count <= type)
        KR_APPEND(group->rows_by_type, 0);
}

/* Two stacks */

static inline void add_row_to(kr_summary *summaries, const kr_layout *layout, const kr_row *row)
{
    EACH_SUMMARY(i, layout) {
        kr_summary one = kr_summary_of(layout->summarised.items[i], row->event, row->number);
        kr_summary_add(layout->summarised.items[i], &summaries[i], &one);
    }
}

KR_APART static void restack(kr_group *group, const kr_layout *layout)
{
    size_t size = layout->summarised.count * sizeof(kr_summary);
    const kr_summary *later = memset(group->newer, 0, size);
    group->older = 0;
    group->stale = false;
    for (kr_link *link = group->rows.previous; link != &group->rows; link = link->previous, group->older++) {
        kr_row *row = KR_CONTAINER(link, kr_row, in_group);
        EACH_SUMMARY(i, layout)
            row->summaries[i] = later[i];
        add_row_to(row->summaries, layout, row);
        later = row->summaries;
    }
}

/* The tree: node 1 is the root, and leaf i is node `capacity + i`. */

static kr_summary *node_at(const kr_group *group, const kr_layout *layout, size_t node)
{
    return group->tree + node * layout->summarised.count;
}

static void set_leaf(kr_group *group, const kr_layout *layout, size_t leaf, kr_row *row)
{
    size_t node = group->leaves.capacity + leaf;
    memset(node_at(group, layout, node), 0, layout->summarised.count * sizeof(kr_summary));
    if (row) {
        group->leaves.items[leaf] = row;
        row->leaf = (uint32_t)leaf;
        add_row_to(node_at(group, layout, node), layout, row);
    }
    while (node /= 2)
        EACH_SUMMARY(i, layout) {
            kr_summary *summary = &node_at(group, layout, node)[i];
            *summary = node_at(group, layout, 2 * node)[i];
            kr_summary_add(layout->summarised.items[i], summary, &node_at(group, layout, 2 * node + 1)[i]);
        }
}

KR_APART static void add_leaf(kr_group *group, const kr_layout *layout, kr_row *row)
{
    size_t capacity = group->leaves.capacity, first = group->leaves.count;
    KR_APPEND(group->leaves, row);
    if (group->leaves.capacity != capacity) {
        size_t summaries = 2 * group->leaves.capacity * layout->summarised.count;
        group->tree = kr_resize(group->tree, 0, summaries, sizeof *group->tree);
        first = 0;
    }
    for (size_t leaf = first; leaf < group->leaves.count; leaf++)
        set_leaf(group, layout, leaf, group->leaves.items[leaf]);
}

KR_APART static void remove_leaf(kr_group *group, const kr_layout *layout, const kr_row *row)
{
    kr_row *last = group->leaves.items[--group->leaves.count];
    /* In this order, no summary that is merged still points at the row that has left. */
    if (last != row)
        set_leaf(group, layout, row->leaf, last);
    set_leaf(group, layout, group->leaves.count, NULL);
}

/* With no rows kept, the summaries themselves hold the events that they choose. */
KR_APART static void add_for_good(kr_group *group, const kr_layout *layout, const kr_row *row)
{
    EACH_SUMMARY(i, layout) {
        kr_aggregate *aggregate = layout->summarised.items[i];
        kr_summary before = group->newer[i], one = kr_summary_of(aggregate, row->event, row->number);
        kr_summary_add(aggregate, &group->newer[i], &one);
        if (kr_chooses_a_row(aggregate)) {
            kr_event_hold(group->newer[i].chosen);
            kr_event_release(before.chosen);
        }
    }
}

inline void kr_group_add(kr_group *group, kr_layout *layout, kr_row *row)
{
    group->count++;
    if (layout->counts_types) {
        if (KR_UNLIKELY(row->type >= group->rows_by_type.count))
            make_room_for_type(group, row->type);
        group->distinct_types += group->rows_by_type.items[row->type]++ == 0;
    }
    kr_list_append(&group->rows, &row->in_group);
    if (!row->event)
        return;
    kr_event_release(group->newest);
    group->newest = kr_event_hold(row->event);
    if (layout->distincts)
        count_values(group, layout, row, 1);
    if (layout->leaving == KR_NEVER_LEAVE)
        add_for_good(group, layout, row);
    else if (layout->leaving == KR_ANY_ORDER && layout->summarised.count)
        add_leaf(group, layout, row);
    else if (!group->stale)
        add_row_to(group->newer, layout, row);
}

inline void kr_group_remove(kr_group *group, kr_layout *layout, kr_row *row)
{
    bool in_turn = group->rows.next == &row->in_group;
    group->count--;
    if (layout->counts_types)
        group->distinct_types -= --group->rows_by_type.items[row->type] == 0;
    kr_list_remove(&row->in_group);
    if (!row->event)
        return;
    if (layout->distincts)
        count_values(group, layout, row, -1);
    if (!layout->summarised.count)
        return;
    if (layout->leaving == KR_ANY_ORDER)
        remove_leaf(group, layout, row);
    else if (in_turn && group->older)
        group->older--;
    else if (in_turn)
        restack(group, layout);
    else
        group->stale = true;
}

KR_APART static kr_value summarised_value(kr_group *group, const kr_layout *layout, const kr_aggregate *aggregate)
{
    if (group->stale)
        restack(group, layout);
    kr_summary summary = group->tree ? node_at(group, layout, 1)[aggregate->place] : group->newer[aggregate->place];
    if (group->older)
        kr_summary_add(aggregate, &summary, &KR_FIRST(&group->rows, kr_row, in_group)->summaries[aggregate->place]);
    return kr_summary_value(aggregate, &summary);
}

inline kr_value kr_group_value(kr_group *group, kr_layout *layout, size_t position)
{
    const kr_aggregate *aggregate = &layout->aggregates.items[position];
    if (aggregate->field < 0)
        return kr_integer(aggregate->function == KR_COUNT ? group->count : group->distinct_types);
    if (aggregate->function == KR_DISTINCT)
        return kr_integer(group->distinct_values[aggregate->place]);
    return summarised_value(group, layout, aggregate);
}
