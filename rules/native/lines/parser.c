#include "line.h"

void kr_parser_init(kr_parser *parser, char separator, uint64_t line_number, int64_t start_ns,
                    int64_t until_ns)
{
    *parser = (kr_parser){
        .names = parser->names,
        .separator = separator,
        .mark = separator ? 0 : '.',
        .quick_mark = separator ? KR_NO_MARK : '.',
        .start_ns = start_ns,
        .last_ns = start_ns,
        .until_ns = until_ns,
        .last_type = -1,
        .line_number = line_number,
    };
}

void kr_parse(kr_parser *parser, kr_block *block)
{
    block->record_count = block->value_count = block->object_count = block->scratch_size = 0;
    block->fault = NULL;
    if (!parser->ended && block->parsed < block->complete) {
        int64_t before_ns = parser->last_ns;
        block->parsed += parser->after_return && block->text[block->parsed] == '\n';
        (parser->separator ? kr_parse_timeline : kr_parse_evt)(parser, block);
        parser->after_return = block->text[block->parsed - 1] == '\r';
        const kr_record *last = block->record_count ? &block->records[block->record_count - 1] : NULL;
        parser->last_ns = last ? last->stamp_ns : before_ns;
        if (last)
            parser->last_type = last->form == KR_EVENT ? (int64_t)last->type : -1;
    }
    if (parser->ended) {
        block->parsed = block->complete = block->size;
    } else if (!block->fault && block->parsed == block->complete &&
               block->size - block->complete > KR_MAX_LINE_BYTES) {
        const char *line = block->text + block->parsed;
        kr_fault(block, "long", (kr_span){line, line});
        block->fault_spot.line = line;
        block->fault_spot.line_number = parser->line_number;
    }
}

void kr_parser_refuse(kr_parser *parser, kr_block *block, const kr_object *object)
{
    const char *newline = kr_line_end(object->spot.line);
    block->record_count = object->record;
    block->parsed = (size_t)(newline + 1 - block->text);
    parser->last_ns = block->records[object->record].stamp_ns;
    parser->line_number = object->spot.line_number + 1;
    parser->after_return = *newline == '\r';
}
