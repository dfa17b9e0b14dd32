#include "keyed.h"

#include "memory.h"

static inline const kr_value *part_of(kr_key key, size_t i)
{
    return &key.values[key.fields ? key.fields[i] : i];
}

static inline uint64_t hash_key(kr_key key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < key.count; i++)
        hash = kr_hash(hash, part_of(key, i));
    return hash;
}

inline kr_keyed *kr_keyed_find(const kr_table *table, kr_key key)
{
    KR_EACH_WITH_HASH(node, table, hash_key(key)) {
        const kr_event *held = ((kr_keyed *)node)->key;
        size_t same = 0;
        while (same < key.count && same < held->count && kr_same(part_of(key, same), &held->values[same]))
            same++;
        if (same == key.count)
            return (kr_keyed *)node;
    }
    return NULL;
}

KR_APART kr_keyed *kr_keyed_add(kr_table *table, kr_key key, size_t size)
{
    kr_value values[KR_MAX_FIELDS];
    values[0].kind = KR_NULL; /* or the compiler fears that an empty key is read */
    for (size_t i = 0; i < key.count; i++)
        values[i] = *part_of(key, i);
    kr_keyed *keyed = kr_new(size);
    keyed->key = kr_event_new(0, values, key.count);
    kr_table_add(table, &keyed->node, hash_key(key));
    return keyed;
}

void kr_keyed_remove(kr_table *table, kr_keyed *keyed, size_t size)
{
    kr_table_remove(table, &keyed->node);
    kr_event_release(keyed->key);
    kr_give(keyed, size);
}
