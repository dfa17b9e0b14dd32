#include "memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GRAIN 16
#define MAX_SPARES 1024
#ifdef __SANITIZE_ADDRESS__
#define MAX_POOLED_SIZE 0 /* reuse would hide a use after free */
#else
#define MAX_POOLED_SIZE 512
#endif

/* Shared by all engines. The host runs one of them at a time. */
static struct {
    void *first;
    size_t count;
} spares[MAX_POOLED_SIZE / GRAIN + 1];

static void *checked(void *block)
{
    if (!block) {
        fputs("keyrig: out of memory\n", stderr);
        abort();
    }
    return block;
}

KR_NOINLINE static void *take_fresh(size_t size)
{
    return checked(malloc(size));
}

inline void *kr_alloc(size_t size)
{
    size_t grains = (size + GRAIN - 1) / GRAIN;
    if (KR_UNLIKELY(size > MAX_POOLED_SIZE || !spares[grains].first))
        return take_fresh(grains * GRAIN);
    void *block = spares[grains].first;
    spares[grains].first = *(void **)block;
    spares[grains].count--;
    return block;
}

void *kr_new(size_t size)
{
    return memset(kr_alloc(size), 0, size);
}

inline void kr_free(void *block, size_t size)
{
    size_t grains = (size + GRAIN - 1) / GRAIN;
    if (KR_UNLIKELY(size > MAX_POOLED_SIZE || spares[grains].count == MAX_SPARES)) {
        free(block);
        return;
    }
    *(void **)block = spares[grains].first;
    spares[grains].first = block;
    spares[grains].count++;
}

KR_NOINLINE void *kr_resize(void *items, size_t old_count, size_t new_count, size_t item_size)
{
    char *resized = checked(realloc(items, new_count * item_size + 1));
    if (new_count > old_count)
        memset(resized + old_count * item_size, 0, (new_count - old_count) * item_size);
    return resized;
}
