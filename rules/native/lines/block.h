/* A stretch of input, and the batch of records read from it. The records point into the text. */
#ifndef KR_BLOCK_H
#define KR_BLOCK_H

#include "record.h"
#include "words.h"

/* Small enough that a batch is still in the cache when the core comes to it. */
#define KR_BLOCK_RECORDS 4096
#define KR_BLOCK_VALUES 8192
#define KR_BLOCK_OBJECTS 1024

/* Where in the input something is. `type` and `field` are -1 where they do not apply. */
typedef struct {
    uint64_t line_number;
    const char *line;
    kr_span cell;
    int32_t type, field;
} kr_spot;

/* A value that the host has to make from its text before the record is judged. */
typedef struct {
    kr_spot spot;
    kr_value *value;
    size_t record;
} kr_object;

typedef struct {
    char *text;
    char *scratch; /* as large as the text: holds cells whose quotes or escapes were undone */
    /* Offsets into the text: parsed <= complete <= size <= capacity. A newline comes before `complete`. */
    size_t parsed, complete, size, capacity;

    const char *line;  /* the one being read */
    const char *fault; /* why the line after the last record was refused, or NULL */
    kr_spot fault_spot;
    size_t record_count, value_count, object_count, scratch_size;
    kr_record records[KR_BLOCK_RECORDS];
    /* A line is started while any room is left, so each has the slack of one line. */
    kr_value values[KR_BLOCK_VALUES + KR_MAX_FIELDS + 1];
    kr_object objects[KR_BLOCK_OBJECTS + KR_MAX_FIELDS];
} kr_block;

/* NULL if memory ran out, here and in kr_block_room. */
kr_block *kr_block_new(void);
void kr_block_free(kr_block *block);

/* Where up to `size` more bytes of input may be written. Ends the life of the block's records. */
char *kr_block_room(kr_block *block, size_t size);
void kr_block_wrote(kr_block *block, size_t size);

/* These two return false if memory ran out. */
bool kr_block_append(kr_block *block, const char *bytes, size_t size);
/* Replaces the block's text with what is still to be parsed in another. */
bool kr_block_carry(kr_block *block, const kr_block *from);

#endif
