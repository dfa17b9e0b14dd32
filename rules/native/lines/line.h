/* What the two formats share: the loop over lines, faults, and values that are written alike in both.
 *
 * A function that reads part of a line returns where it stopped, or NULL once it has set a fault. */
#ifndef KR_LINE_H
#define KR_LINE_H

#include "parser.h"

/* Reads the line at `at`, adds its record if it has one, and returns its newline. */
typedef const char *kr_line_reader(kr_parser *parser, kr_block *block, const char *at);

void kr_parse_timeline(kr_parser *parser, kr_block *block);
void kr_parse_evt(kr_parser *parser, kr_block *block);

/* `cause` is a key of the messages in reading/faults.py. Both return NULL. */
const char *kr_fault(kr_block *block, const char *cause, kr_span cell);
const char *kr_field_fault(kr_block *block, const char *cause, kr_span cell, const kr_shape *shape,
                           int field);

/* These return the cause of a fault, or NULL. `scale` is 9 for seconds and 6 for milliseconds. */
const char *kr_read_time(kr_parser *parser, kr_span cell, int scale, int64_t *ns);
const char *kr_read_scalar(kr_parser *parser, kr_span cell, kr_value *value);

/* Leaves the value to the host. */
void kr_defer(kr_parser *parser, kr_block *block, kr_span cell, const kr_shape *shape, int field,
              kr_value *value);

/* Sets the place of the fault in the line that was refused, and returns that line's newline. */
const char *kr_refuse_line(kr_parser *parser, kr_block *block, const char *line);

KR_INLINE kr_value kr_text_value(kr_span text)
{
    return (kr_value){.text = text.start, .length = (uint32_t)kr_length(text), .kind = KR_TEXT};
}

/* False if the line may not be read: it is earlier than the one before, or reading has ended. */
KR_INLINE bool kr_admit(kr_parser *parser, kr_block *block, int64_t stamp_ns, kr_span cell)
{
    if (kr_likely(stamp_ns >= parser->last_ns && stamp_ns <= parser->until_ns))
        return true;
    if (stamp_ns < parser->last_ns) {
        kr_fault(block, "backwards", cell);
    } else {
        parser->ended = true;
    }
    return false;
}

/* Inlined into each format with its reader, so that a line costs no call. */
KR_INLINE void kr_each_line(kr_parser *parser, kr_block *block, kr_line_reader *read)
{
    const char *at = block->text + block->parsed, *end = block->text + block->complete;
    while (at < end && block->record_count < KR_BLOCK_RECORDS && block->value_count < KR_BLOCK_VALUES &&
           block->object_count < KR_BLOCK_OBJECTS) {
        const char *line = block->line = at;
        size_t records = block->record_count;
        at = read(parser, block, line);
        if (!kr_likely(at && at - line <= KR_MAX_LINE_BYTES)) {
            block->record_count = records;
            at = end = kr_refuse_line(parser, block, line);
        }
        parser->line_number++;
        if (!kr_likely(*at++ == '\n') && *at == '\n')
            at++;
    }
    block->parsed = (size_t)(at - block->text);
}

/* The record of the line being read: a press or an event, as yet with no values. */
KR_INLINE kr_record *kr_start_record(kr_block *block, int64_t stamp_ns, const kr_shape *shape)
{
    kr_record *record = &block->records[block->record_count];
    *record = (kr_record){stamp_ns, block->values, NULL, shape->type, shape->is_input ? KR_PRESS : KR_EVENT};
    return record;
}

/* Sets the record's channel, and returns its values for the caller to fill. */
KR_INLINE kr_value *kr_give_values(kr_block *block, kr_record *record, const kr_shape *shape, kr_span channel)
{
    kr_value *values = &block->values[block->value_count];
    if (kr_length(channel)) {
        *values = kr_text_value(channel);
        record->channel = values++;
    }
    record->values = values;
    block->value_count = (size_t)(values - block->values) + shape->field_count;
    return values;
}

KR_INLINE void kr_keep_record(kr_parser *parser, kr_block *block, int64_t stamp_ns)
{
    parser->last_ns = stamp_ns;
    block->record_count++;
}

#endif
