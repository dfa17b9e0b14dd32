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
    size_t length;
    bool any_case; /* the text is in lower case, and stands for every spelling */
    kr_shape shape;
    char text[]; /* padded with zeros */
} kr_name;

typedef struct {
    kr_name **slots;
    uint32_t mask, shift; /* the top bits of a hash pick its slot */
} kr_names;

/* Makes room for `count` names. These two return false if memory ran out. */
bool kr_names_init(kr_names *names, size_t count);
bool kr_names_add(kr_names *names, kr_span text, bool any_case, const kr_shape *shape);
void kr_names_free(kr_names *names);

/* As kr_names_find, but also tries the names that stand for any letter case. */
const kr_shape *kr_names_find_any_case(const kr_names *names, kr_span text);

/* A name's first sixteen bytes, which for most is all, with zeros behind its end. Made without a branch,
 * since names of different lengths follow each other at random. */
KR_INLINE uint64_t kr_name_head(kr_span text, int half)
{
    static const char ones[32] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    size_t length = kr_length(text) < 16 ? kr_length(text) : 16;
    return kr_word(text.start + 8 * half) & kr_word(ones + 16 - length + 8 * half);
}

/* Where the padded `text` is filed, or else the empty slot where it would go. */
KR_INLINE kr_name **kr_names_slot(const kr_names *names, kr_span text)
{
    const uint64_t mix = UINT64_C(0x9e3779b97f4a7c15);
    size_t length = kr_length(text);
    uint64_t first = kr_name_head(text, 0), second = kr_name_head(text, 1);
    uint64_t hash = (first + 31 * second) * mix;
    for (size_t left = length; left > 16; left -= 8)
        hash = ((hash >> 32 | hash << 32) ^ kr_word(text.start + left - 8)) * mix;
    for (uint32_t at = (uint32_t)(hash >> names->shift);; at = (at + 1) & names->mask) {
        kr_name **slot = &names->slots[at];
        if (!*slot)
            return slot;
        const char *filed = (*slot)->text;
        uint64_t differs =
            (kr_word(filed) ^ first) | (kr_word(filed + 8) ^ second) | ((*slot)->length ^ length);
        for (size_t left = length; left > 16 && !differs; left -= 8)
            differs = kr_word(filed + left - 8) ^ kr_word(text.start + left - 8);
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
