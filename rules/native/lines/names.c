#include "names.h"

#include <stdlib.h>

bool kr_names_init(kr_names *names, size_t count)
{
    /* Nearly empty, since a collision between two common names costs a missed branch on each line. */
    size_t size = 1024;
    while (size / 16 < count)
        size *= 2;
    names->slots = calloc(size, sizeof *names->slots);
    names->mask = (uint32_t)(size - 1);
    names->shift = 64 - (uint32_t)__builtin_popcount(names->mask);
    return names->slots;
}

bool kr_names_add(kr_names *names, kr_span text, bool any_case, const kr_shape *shape)
{
    size_t length = kr_length(text);
    kr_name *name = calloc(1, sizeof *name + length + KR_PADDING);
    if (!name)
        return false;
    memcpy(name->text, text.start, length);
    kr_span padded = {name->text, name->text + length};
    name->length = length;
    name->any_case = any_case;
    name->shape = *shape;
    kr_name **slot = kr_names_slot(names, padded);
    free(*slot);
    *slot = name;
    return true;
}

void kr_names_free(kr_names *names)
{
    for (size_t at = 0; names->slots && at <= names->mask; at++)
        free(names->slots[at]);
    free(names->slots);
    names->slots = NULL;
}

const kr_shape *kr_names_find_any_case(const kr_names *names, kr_span text)
{
    const kr_shape *shape = kr_names_find(names, text);
    size_t length = kr_length(text);
    if (shape || length > KR_MAX_NAME_BYTES)
        return shape;
    char lower[KR_MAX_NAME_BYTES + KR_PADDING];
    for (size_t at = 0; at < length; at++)
        lower[at] = kr_lower(text.start[at]);
    memset(lower + length, 0, KR_PADDING);
    const kr_name *name = *kr_names_slot(names, (kr_span){lower, lower + length});
    return name && name->any_case ? &name->shape : NULL;
}
