#include "block.h"

#include <stdlib.h>

kr_block *kr_block_new(void)
{
    kr_block *block = calloc(1, sizeof *block);
    if (block && !kr_block_room(block, 256)) {
        kr_block_free(block);
        return NULL;
    }
    return block;
}

void kr_block_free(kr_block *block)
{
    if (block) {
        free(block->text);
        free(block->scratch);
    }
    free(block);
}

static bool resize(char **bytes, size_t capacity)
{
    char *resized = realloc(*bytes, capacity + KR_PADDING);
    if (resized)
        *bytes = resized;
    return resized;
}

char *kr_block_room(kr_block *block, size_t size)
{
    if (block->parsed) {
        block->size -= block->parsed;
        block->complete -= block->parsed;
        memmove(block->text, block->text + block->parsed, block->size);
        block->parsed = 0;
    }
    if (size > block->capacity - block->size) {
        if (size > SIZE_MAX / 4 || block->size > SIZE_MAX / 4)
            return NULL;
        size_t capacity = 2 * block->size + size;
        if (!resize(&block->text, capacity) || !resize(&block->scratch, capacity))
            return NULL;
        block->capacity = capacity;
    }
    return block->text + block->size;
}

void kr_block_wrote(kr_block *block, size_t size)
{
    size_t end = block->size + size;
    while (end > block->size && !kr_is_newline(block->text[end - 1]))
        end--;
    if (end > block->size)
        block->complete = end;
    block->size += size;
    memset(block->text + block->size, 0, KR_PADDING);
}

bool kr_block_append(kr_block *block, const char *bytes, size_t size)
{
    char *room = kr_block_room(block, size);
    if (room) {
        memcpy(room, bytes, size);
        kr_block_wrote(block, size);
    }
    return room;
}

bool kr_block_carry(kr_block *block, const kr_block *from)
{
    block->parsed = block->complete = block->size = 0;
    return kr_block_append(block, from->text + from->parsed, from->size - from->parsed);
}
