/* Turns a block's lines into records. It never calls the host, so it can run on any thread. */
#ifndef KR_PARSER_H
#define KR_PARSER_H

#include "block.h"
#include "names.h"
#include "numbers.h"

#define KR_MAX_LINE_BYTES (8 << 20)

typedef struct {
    kr_names names;
    char separator;       /* between the cells of a timeline; 0 for an .evt file */
    char mark;            /* the file's decimal mark, once a number has shown it */
    int quick_mark;       /* the same if it can be read outside quotes, or else KR_NO_MARK */
    int64_t start_ns;     /* what BATCH counts from */
    int64_t last_ns;      /* the stamp of the last record */
    int64_t until_ns;     /* reading ends at the first line that is later */
    int64_t last_type;    /* of the last record, or -1 */
    uint64_t line_number; /* of the next line */
    bool recorded;        /* an apostrophe that starts a quoted cell only marks it as text; set after init */
    bool after_return;    /* the text so far ended in CR, so an LF that follows is part of it */
    bool ended;           /* `until_ns` was passed */
} kr_parser;

/* All but the names. */
void kr_parser_init(kr_parser *parser, char separator, uint64_t line_number, int64_t start_ns,
                    int64_t until_ns);

/* Makes the block's next batch: until it is full, the complete lines run out, or a line is refused.
 * A refused line counts as parsed, so that reading can go on behind it. */
void kr_parse(kr_parser *parser, kr_block *block);

/* Goes back to the line after an object that the host could not make, and drops the records from there on. */
void kr_parser_refuse(kr_parser *parser, kr_block *block, const kr_object *object);

#endif
