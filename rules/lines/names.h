/* The names that a line may use, and the shape of the event behind each. Filled before reading starts. */
#ifndef KR_NAMES_H
#define KR_NAMES_H

#include "record.h"
#include "words.h"

#define KR_MAX_NAME_BYTES 1024

typedef struct {
    uint32_t type;
    uint8_t field_count;
    bool is_input;
    uint64_t nullable;            /* a bit for each field */
    uint8_t kinds[KR_MAX_FIELDS]; /* a kr_kind for each field */
} kr_shape;

typedef struct {
    uint64_t head; /* the first eight bytes, which for most names is all of them */
    size_t length;
    bool any_case; /* the text is in lower case, and stands for every spelling */
    kr_shape shape;
    char text[];
} kr_name;

typedef struct {
    kr_name **slots;
    uint32_t mask;
} kr_names;

/* Makes room for `count` names. These two return false if memory ran out. */
bool kr_names_init(kr_names *names, size_t count);
bool kr_names_add(kr_names *names, kr_span text, bool any_case, const kr_shape *shape);
void kr_names_free(kr_names *names);

/* As kr_names_find, but also tries the names that stand for any letter case. */
const kr_shape *kr_names_find_any_case(const kr_names *names, kr_span text);

KR_INLINE uint64_t kr_name_head(kr_span text)
{
    size_t length = kr_length(text);
    return kr_word(text.start) & (length < 8 ? (UINT64_C(1) << 8 * length) - 1 : UINT64_MAX);
}

/* Where the padded `text` is filed, or else the empty slot where it would go. */
KR_INLINE kr_name **kr_names_slot(const kr_names *names, kr_span text)
{
    const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15);
    size_t length = kr_length(text);
    uint64_t head = kr_name_head(text), hash = head * mix;
    for (size_t left = length; left > 8; left -= 8)
        hash = ((hash >> 32 | hash << 32) ^ kr_word(text.start + left - 8)) * mix;
    for (uint32_t at = (uint32_t)(hash >> 40);; at++) {
        kr_name **slot = &names->slots[at & names->mask];
        if (!*slot)
            return slot;
        uint64_t differs = ((*slot)->head ^ head) | ((*slot)->length ^ length);
        for (size_t left = length; left > 8 && !differs; left -= 8)
            differs = kr_word((*slot)->text + left - 8) ^ kr_word(text.start + left - 8);
        if (kr_likely(!differs))
            return slot;
    }
}

KR_INLINE const kr_shape *kr_names_find(const kr_names *names, kr_span text)
{
    const kr_name *name = *kr_names_slot(names, text);
    return name ? &name->shape : NULL;
}

#endif
