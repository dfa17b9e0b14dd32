/* A hash table whose nodes live inside its members. Callers compare the keys. All zeros is empty. */
#ifndef KR_TABLE_H
#define KR_TABLE_H

#include <stddef.h>
#include <stdint.h>

typedef struct kr_node {
    struct kr_node *next;
    uint64_t hash;
} kr_node;

typedef struct {
    kr_node **slots;
    size_t mask, count;
} kr_table;

static inline uint64_t kr_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return hash ^ hash >> 32;
}

static inline kr_node *kr_table_skip_to(kr_node *node, uint64_t hash)
{
    while (node && node->hash != hash)
        node = node->next;
    return node;
}

static inline kr_node *kr_table_find(const kr_table *table, uint64_t hash)
{
    return table->count ? kr_table_skip_to(table->slots[hash & table->mask], hash) : NULL;
}

#define KR_EACH_WITH_HASH(node, table, wanted)                                                     \
    for (kr_node *node = kr_table_find(table, wanted); node; node = kr_table_skip_to(node->next, node->hash))

void kr_table_add(kr_table *table, kr_node *node, uint64_t hash);
void kr_table_remove(kr_table *table, kr_node *node);

/* Empty the table, handing each node to `dispose`, which may be NULL if there are none. */
void kr_table_clear(kr_table *table, void (*dispose)(kr_node *));

#endif
