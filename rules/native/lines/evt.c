/* Lines of an .evt file: `"channel",Name(value,...)`, `BATCH n`, `&TIME(s)`, `&SETTIME(s)` and
 * `&FLUSHING(n)`. */
#include "line.h"

KR_INLINE bool is_blank(char c) { return c == ' ' || c == '\t'; }

KR_INLINE const char *skip_blanks(const char *at)
{
    while (is_blank(*at))
        at++;
    return at;
}

KR_INLINE bool starts_comment(const char *at) { return *at == '#' || (*at == '/' && at[1] == '/'); }

static KR_RARE const char *expected(kr_block *block, const char *cause, const char *at)
{
    return kr_fault(block, cause, (kr_span){at, kr_line_end(at)});
}

/* A name, a keyword or a number. */
static kr_span word_at(const char *at)
{
    kr_span word = {at, at};
    while (!strchr(" \t\r\n(),;#/", *word.end))
        word.end++;
    return word;
}

KR_INLINE const char *finish_line(kr_block *block, const char *at)
{
    if (kr_likely(kr_is_newline(*at)))
        return at;
    at = skip_blanks(at);
    at = skip_blanks(at + (*at == ';'));
    return kr_is_newline(*at) || starts_comment(at) ? kr_line_end(at) : expected(block, "trailing", at);
}

static KR_RARE const char *read_escaped_string(kr_block *block, const char *quote, kr_span *text)
{
    static const char escapes[] = "\"\\ntr", meanings[] = "\"\\\n\t\r";
    char *start = block->scratch + block->scratch_size, *out = start;
    const char *at = quote + 1;
    for (; *at != '"'; at++) {
        if (kr_is_newline(*at))
            return kr_fault(block, "open string", (kr_span){quote, at});
        const char *escape = *at == '\\' && at[1] ? strchr(escapes, at[1]) : NULL;
        if (*at == '\\' && !escape)
            return expected(block, "escape", at);
        *out++ = escape ? meanings[escape - escapes] : *at;
        at += escape != NULL;
    }
    *text = (kr_span){start, out};
    block->scratch_size += kr_length(*text);
    return kr_is_utf8(*text) ? at + 1 : kr_fault(block, "encoding", *text);
}

KR_INLINE const char *read_string(kr_block *block, const char *quote, kr_span *text)
{
    *text = (kr_span){quote + 1, kr_plain_end(quote + 1, '"', '\\')};
    return kr_likely(*text->end == '"') ? text->end + 1 : read_escaped_string(block, quote, text);
}

/* One value of any kind, brackets and all, without the blanks behind it. */
static kr_span value_at(const char *at)
{
    kr_span value = {at, at};
    bool quoted = false;
    for (size_t depth = 0; !kr_is_newline(*at); at++) {
        if (quoted && *at == '\\' && !kr_is_newline(at[1]))
            at++;
        else if (*at == '"')
            quoted = !quoted;
        else if (!quoted && !depth && (*at == ',' || *at == ')'))
            break;
        else if (!quoted && (*at == '(' || *at == '[' || *at == '{'))
            depth++;
        else if (!quoted && depth && (*at == ')' || *at == ']' || *at == '}'))
            depth--;
        if (!is_blank(*at))
            value.end = at + 1;
    }
    return value;
}

static KR_RARE const char *read_other_value(kr_parser *parser, kr_block *block, const char *at,
                                            const kr_shape *shape, int field, kr_value *value)
{
    kr_span cell = value_at(at);
    const char *cause = NULL;
    if (!kr_length(cell))
        cause = "too few";
    else if (kr_spells(cell, "null") && shape->nullable >> field & 1)
        *value = (kr_value){.kind = KR_NULL};
    else if (kr_spells(cell, "null"))
        cause = "null";
    else if (!kr_is_utf8(cell))
        cause = "encoding";
    else if (value->kind == KR_TEXT)
        cause = "value";
    else if (value->kind == KR_OBJECT)
        kr_defer(parser, block, cell, shape, field, value);
    else
        cause = kr_read_scalar(parser, cell, value);
    return cause ? kr_field_fault(block, cause, cell, shape, field) : cell.end;
}

KR_INLINE const char *read_value(kr_parser *parser, kr_block *block, const char *at, const kr_shape *shape,
                                 int field, kr_value *value)
{
    const char *end = NULL;
    uint8_t kind = shape->kinds[field];
    *value = (kr_value){.kind = kind};
    if (kind == KR_TEXT && *at == '"') {
        kr_span text;
        if ((end = read_string(block, at, &text)))
            *value = kr_text_value(text);
        return end;
    }
    if (kind == KR_REAL)
        end = kr_quick_real(at, '.', &value->real);
    else if (kind == KR_INTEGER)
        end = kr_quick_integer(at, &value->integer);
    return kr_likely(end && (*end == ',' || *end == ')'))
               ? end
               : read_other_value(parser, block, at, shape, field, value);
}

/* From behind the opening parenthesis to behind the closing one. */
KR_INLINE const char *read_values(kr_parser *parser, kr_block *block, const char *at, const kr_shape *shape,
                                  kr_value *values)
{
    at = skip_blanks(at);
    for (int field = 0; field < shape->field_count; field++) {
        if (field && *at == ',')
            at = skip_blanks(at + 1);
        else if (field && *at != ')')
            return expected(block, "comma", at);
        if (!(at = read_value(parser, block, at, shape, field, &values[field])))
            return NULL;
        at = skip_blanks(at);
    }
    if (kr_likely(*at == ')'))
        return at + 1;
    if (*at == ',' || (!shape->field_count && !kr_is_newline(*at)))
        return kr_field_fault(block, "too many", value_at(skip_blanks(at + (*at == ','))), shape, -1);
    return expected(block, "close", at);
}

static const char *move_clock(kr_parser *parser, kr_block *block, const char *at, kr_form form,
                              int64_t stamp_ns, kr_span cell)
{
    if (!(at = finish_line(block, at)) || !kr_admit(parser, block, stamp_ns, cell))
        return NULL;
    block->records[block->record_count] = (kr_record){stamp_ns, block->values, NULL, 0, (uint8_t)form};
    kr_keep_record(parser, block, stamp_ns);
    return at;
}

static const char *read_batch(kr_parser *parser, kr_block *block, const char *at)
{
    kr_span cell = {at = skip_blanks(at), NULL};
    int64_t ms, ns = 0;
    cell.end = kr_quick_integer(at, &ms);
    if (cell.end && kr_is_newline(*cell.end) && ms >= 0 && ms <= KR_MAX_TIME_NS / 1000000)
        ns = ms * 1000000;
    else if (cell = word_at(at), kr_length(cell) && kr_read_time(parser, cell, 6, &ns))
        return kr_fault(block, "batch", cell);
    if (ns > KR_MAX_TIME_NS - parser->start_ns)
        return kr_fault(block, "batch", cell);
    ns += parser->start_ns;
    return ns > parser->last_ns ? move_clock(parser, block, cell.end, KR_TIME, ns, cell)
                                : finish_line(block, cell.end);
}

static const char *read_directive(kr_parser *parser, kr_block *block, const char *at)
{
    kr_span name = word_at(at);
    bool sets = kr_spells(name, "&settime"), flushing = kr_spells(name, "&flushing");
    if (!sets && !flushing && !kr_spells(name, "&time"))
        return kr_fault(block, "directive", name);
    if (*(at = skip_blanks(name.end)) != '(')
        return expected(block, "open", at);
    kr_span cell = word_at(skip_blanks(at + 1));
    if (*(at = skip_blanks(cell.end)) != ')')
        return expected(block, "close", at);
    if (flushing)
        return finish_line(block, at + 1);
    int64_t ns;
    const char *cause = kr_read_time(parser, cell, 9, &ns);
    return cause ? kr_fault(block, cause, cell)
                 : move_clock(parser, block, at + 1, sets ? KR_SET_TIME : KR_TIME, ns, cell);
}

KR_INLINE const char *read_line(kr_parser *parser, kr_block *block, const char *line)
{
    const char *at = skip_blanks(line);
    kr_span channel = {at, at};
    if (*at == '"') {
        if (!(at = read_string(block, at, &channel)))
            return NULL;
        if (*(at = skip_blanks(at)) != ',')
            return expected(block, "comma", at);
        at = skip_blanks(at + 1);
    } else if (kr_is_newline(*at) || starts_comment(at)) {
        return kr_line_end(at);
    } else if (*at == '&') {
        return read_directive(parser, block, at);
    }
    kr_span name = {at, kr_plain_end(at, '(', ' ')};
    if (*(at = skip_blanks(name.end)) != '(') {
        if (!kr_spells(name, "batch"))
            name = word_at(name.start);
        if (kr_spells(name, "batch") && !kr_length(channel))
            return read_batch(parser, block, name.end);
        if (*(at = skip_blanks(name.end)) != '(')
            return expected(block, "event", name.start);
    }
    const kr_shape *shape = kr_names_find(&parser->names, name);
    if (!shape)
        return kr_fault(block, "name", name);
    if (shape->is_input && kr_length(channel))
        return kr_field_fault(block, "input channel", channel, shape, -1);
    kr_value *values = kr_give_values(block, kr_start_record(block, parser->last_ns, shape), shape, channel);
    if (!(at = read_values(parser, block, at + 1, shape, values)) || !(at = finish_line(block, at)))
        return NULL;
    kr_keep_record(parser, block, parser->last_ns);
    return at;
}

void kr_parse_evt(kr_parser *parser, kr_block *block) { kr_each_line(parser, block, read_line); }
