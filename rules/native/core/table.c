#include "table.h"

#include <stdlib.h>

#include "memory.h"

/* A short chain matters more than the slots' size: each step along one is a cache miss. */
#define SLOTS_PER_NODE 4

static void chain(kr_table *table, kr_node *node)
{
    kr_node **slot = &table->slots[node->hash & table->mask];
    node->next = *slot;
    *slot = node;
}

static void grow(kr_table *table)
{
    kr_node **old = table->slots;
    size_t old_size = old ? table->mask + 1 : 0, size = old ? 2 * old_size : 2 * SLOTS_PER_NODE;
    table->slots = kr_resize(NULL, 0, size, sizeof *old);
    table->mask = size - 1;
    for (size_t i = 0; i < old_size; i++)
        for (kr_node *node = old[i], *next; node; node = next) {
            next = node->next;
            chain(table, node);
        }
    free(old);
}

KR_NOINLINE void kr_table_add(kr_table *table, kr_node *node, uint64_t hash)
{
    if (table->count++ * SLOTS_PER_NODE >= table->mask)
        grow(table);
    node->hash = hash;
    chain(table, node);
}

KR_NOINLINE void kr_table_remove(kr_table *table, kr_node *node)
{
    kr_node **at = &table->slots[node->hash & table->mask];
    while (*at != node)
        at = &(*at)->next;
    *at = node->next;
    table->count--;
}

void kr_table_clear(kr_table *table, void (*dispose)(kr_node *))
{
    for (size_t i = 0; table->count && i <= table->mask; i++)
        for (kr_node *node = table->slots[i], *next; node; node = next) {
            next = node->next;
            dispose(node);
        }
    free(table->slots);
    *table = (kr_table){0};
}
