#include "keyed.h"

#include "memory.h"

static inline const kr_value *part_of(kr_key key, size_t i)
{
    return &key.values[key.fields ? key.fields[i] : i];
}

static inline uint32_t form_of(kr_key key)
{
    const kr_value *value = key.count == 1 ? part_of(key, 0) : NULL;
    uint32_t length = value && value->kind == KR_TEXT ? value->length : 0;
    return value && length <= 8 ? length << 8 | (value->kind + 1u) : 0;
}

static inline uint64_t hash_key(kr_key key, uint32_t form)
{
    if (form)
        return kr_mix(form, kr_word(part_of(key, 0))); /* one to one */
    uint64_t hash = 0;
    for (size_t i = 0; i < key.count; i++)
        hash = kr_hash(hash, part_of(key, i));
    return hash;
}

KR_NOINLINE static bool is_key(kr_key key, const kr_event *held)
{
    size_t same = 0;
    while (same < key.count && same < held->count && kr_same(part_of(key, same), &held->values[same]))
        same++;
    return same == key.count;
}

inline kr_keyed *kr_keyed_find(const kr_table *table, kr_key key)
{
    uint32_t form = form_of(key);
    KR_EACH_WITH_HASH(node, table, hash_key(key, form)) {
        kr_keyed *keyed = (kr_keyed *)node;
        if (keyed->form == form && (form || is_key(key, keyed->key)))
            return keyed;
    }
    return NULL;
}

KR_NOINLINE kr_keyed *kr_keyed_add(kr_table *table, kr_key key, size_t size)
{
    kr_value values[KR_MAX_FIELDS];
    values[0].kind = KR_NULL; /* or the compiler fears that an empty key is read */
    for (size_t i = 0; i < key.count; i++)
        values[i] = *part_of(key, i);
    kr_keyed *keyed = kr_new(size);
    keyed->key = kr_event_new(0, values, key.count);
    keyed->form = form_of(key);
    kr_table_add(table, &keyed->node, hash_key(key, keyed->form));
    return keyed;
}

void kr_keyed_remove(kr_table *table, kr_keyed *keyed, size_t size)
{
    kr_table_remove(table, &keyed->node);
    kr_event_release(keyed->key);
    kr_free(keyed, size);
}
