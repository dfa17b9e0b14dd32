/* Lines of `time,name[,value...]`.
 *
 * Each cell is first tried as a program would write it, in place. Only if that does not end at a
 * separator or newline is it cut out, trimmed and unquoted, so clean files do not pay for the others. */
#include "line.h"

KR_INLINE bool ends_cell(const kr_parser *parser, const char *at)
{
    return *at == parser->separator || kr_is_newline(*at);
}

/* The size of the space, tab or no-break space at `at`, or 0. */
static size_t blank_size(const kr_parser *parser, const char *at)
{
    if (*at == ' ' || (*at == '\t' && parser->separator != '\t'))
        return 1;
    return (uint8_t)at[0] == 0xc2 && (uint8_t)at[1] == 0xa0 ? 2 : 0;
}

static const char *skip_blanks(const kr_parser *parser, const char *at)
{
    for (size_t size; (size = blank_size(parser, at));)
        at += size;
    return at;
}

static const char *cut_quoted(const kr_parser *parser, kr_block *block, const char *quote, kr_span *cell)
{
    char *start = block->scratch + block->scratch_size, *out = start;
    const char *at = quote + 1 + (parser->recorded && quote[1] == '\'');
    for (; *at != '"' || *++at == '"'; at++) {
        if (kr_is_newline(*at))
            return kr_fault(block, "open quote", (kr_span){quote, at});
        *out++ = *at;
    }
    *cell = (kr_span){start, out};
    block->scratch_size += kr_length(*cell);
    at = skip_blanks(parser, at);
    return ends_cell(parser, at) ? at : kr_fault(block, "after quote", (kr_span){quote, at});
}

static KR_RARE const char *cut_cell(const kr_parser *parser, kr_block *block, const char *at, kr_span *cell)
{
    at = skip_blanks(parser, at);
    if (*at == '"') {
        at = cut_quoted(parser, block, at, cell);
    } else {
        *cell = (kr_span){at, at};
        while (!ends_cell(parser, at)) {
            size_t blank = blank_size(parser, at);
            if (blank)
                at += blank;
            else
                cell->end = ++at;
        }
    }
    return !at || kr_is_utf8(*cell) ? at : kr_fault(block, "encoding", *cell);
}

/* Spreadsheets fill every row up to the widest. */
static KR_RARE const char *skip_empty_cells(const kr_parser *parser, kr_block *block, const char *at,
                                            const kr_shape *shape)
{
    kr_span cell;
    while (*at == parser->separator) {
        if (!(at = cut_cell(parser, block, at + 1, &cell)))
            return NULL;
        if (kr_length(cell))
            return kr_field_fault(block, shape ? "too many" : "no time", cell, shape, -1);
    }
    return at;
}

/* A spreadsheet's #REF! or #N/A in place of a time is no comment: its event would vanish unseen. */
static bool starts_comment(const char *at)
{
    if (*at != '#')
        return false;
    size_t letters = strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0");
    const char *end = at + 1 + letters;
    bool is_error = letters >= 3 && (*end == '!' || *end == '?' || !memcmp(at, "#N/A", 4));
    end += *end == '!' || *end == '?';
    return !(is_error && *end && strchr(",;|\t\"", *end));
}

/* Leaves the stamp negative if the line is a comment or an empty row. */
static KR_RARE const char *read_untidy_time(kr_parser *parser, kr_block *block, const char *at,
                                            int64_t *stamp_ns)
{
    *stamp_ns = -1;
    if (!memcmp(at, "\xef\xbb\xbf", 3)) /* a byte order mark, where two files were joined */
        at += 3;
    at = skip_blanks(parser, at);
    if (starts_comment(at + (*at == '"')))
        return kr_line_end(at);
    kr_span cell;
    if (!(at = cut_cell(parser, block, at, &cell)))
        return NULL;
    if (!kr_length(cell))
        return skip_empty_cells(parser, block, at, NULL);
    const char *cause = kr_read_time(parser, cell, 9, stamp_ns);
    if (!cause && *at != parser->separator)
        cause = "no name";
    return cause ? kr_fault(block, cause, cell) : at;
}

typedef struct {
    const kr_shape *shape;
    kr_span channel;
} address;

static KR_RARE const char *read_untidy_name(const kr_parser *parser, kr_block *block, const char *at,
                                            address *to)
{
    kr_span name;
    if (!(at = cut_cell(parser, block, at, &name)))
        return NULL;
    to->channel = (kr_span){name.start, name.start};
    for (const char *slash = name.start; slash < name.end; slash++)
        if (*slash == '/') {
            to->channel.end = slash;
            name.start = slash + 1;
        }
    to->shape = kr_names_find_any_case(&parser->names, name);
    return to->shape ? at : kr_fault(block, kr_length(name) ? "name" : "no name", name);
}

KR_INLINE const char *read_name(const kr_parser *parser, kr_block *block, const char *at, address *to)
{
    kr_span name = {at, kr_plain_end(at, parser->separator, '/')};
    to->channel = (kr_span){at, at};
    while (*name.end == '/' && *at != ' ' && *at != '"') {
        to->channel.end = name.end;
        name.start = name.end + 1;
        name.end = kr_plain_end(name.start, parser->separator, '/');
    }
    to->shape = kr_names_find(&parser->names, name);
    if (kr_likely(to->shape && ends_cell(parser, name.end)))
        return name.end;
    address untidy;
    if ((at = read_untidy_name(parser, block, at, &untidy)))
        *to = untidy;
    return at;
}

static uint8_t form_of(kr_span state)
{
    return kr_spells(state, "on")       ? KR_EDGE_ON
           : kr_spells(state, "off")    ? KR_EDGE_OFF
           : kr_spells(state, "is_on")  ? KR_IS_ON
           : kr_spells(state, "is_off") ? KR_IS_OFF
           : kr_length(state)           ? KR_EVENT
                                        : KR_PRESS;
}

static const char *read_state(const kr_parser *parser, kr_block *block, const char *at, const kr_shape *shape,
                              uint8_t *form)
{
    kr_span cell = {at, kr_plain_end(at, parser->separator, parser->separator)};
    if (ends_cell(parser, cell.end) && (*form = form_of(cell)) != KR_EVENT)
        return cell.end;
    if (!(at = cut_cell(parser, block, at, &cell)))
        return NULL;
    return (*form = form_of(cell)) != KR_EVENT ? at : kr_field_fault(block, "state", cell, shape, -1);
}

static KR_RARE const char *read_untidy_value(kr_parser *parser, kr_block *block, const char *at,
                                             const kr_shape *shape, int field, kr_value *value)
{
    kr_span cell;
    const char *cause = NULL;
    const char *first = skip_blanks(parser, at);
    bool quoted = *first == '"', marked = quoted && parser->recorded && first[1] == '\'';
    if (!(at = cut_cell(parser, block, at, &cell)))
        return NULL;
    if (!kr_length(cell) && !marked && shape->nullable >> field & 1)
        *value = (kr_value){.kind = KR_NULL};
    else if (value->kind == KR_TEXT && (quoted || kr_length(cell)))
        *value = kr_text_value(cell);
    else if (!kr_length(cell))
        cause = "null";
    else if (value->kind == KR_OBJECT)
        kr_defer(parser, block, cell, shape, field, value);
    else
        cause = kr_read_scalar(parser, cell, value);
    return cause ? kr_field_fault(block, cause, cell, shape, field) : at;
}

KR_INLINE const char *read_value(kr_parser *parser, kr_block *block, const char *at, const kr_shape *shape,
                                 int field, kr_value *value)
{
    const char *end = NULL;
    uint8_t kind = shape->kinds[field];
    *value = (kr_value){.kind = kind};
    if (kind == KR_TEXT) {
        end = kr_plain_end(at, parser->separator, '"');
        value->text = at;
        value->length = (uint32_t)(end - at);
        if (end == at || *at == ' ' || end[-1] == ' ')
            end = NULL;
    } else if (kind == KR_REAL) {
        end = kr_quick_real(at, parser->quick_mark, &value->real);
    } else if (kind == KR_INTEGER) {
        end = kr_quick_integer(at, &value->integer);
    }
    return kr_likely(end && ends_cell(parser, end))
               ? end
               : read_untidy_value(parser, block, at, shape, field, value);
}

KR_INLINE const char *read_line(kr_parser *parser, kr_block *block, const char *line)
{
    int64_t stamp_ns;
    const char *at = kr_quick_time(line, parser->quick_mark, &stamp_ns);
    if (!kr_likely(at && *at == parser->separator)) {
        int64_t untidy_ns;
        if (!(at = read_untidy_time(parser, block, line, &untidy_ns)) || untidy_ns < 0)
            return at;
        stamp_ns = untidy_ns;
    }
    address to;
    if (!kr_admit(parser, block, stamp_ns, (kr_span){line, at}) ||
        !(at = read_name(parser, block, at + 1, &to)))
        return NULL;
    const kr_shape *shape = to.shape;
    kr_record *record = kr_start_record(block, stamp_ns, shape);
    if (shape->is_input) {
        if (kr_length(to.channel))
            return kr_field_fault(block, "input channel", to.channel, shape, -1);
        if (*at == parser->separator && !(at = read_state(parser, block, at + 1, shape, &record->form)))
            return NULL;
    } else {
        kr_value *values = kr_give_values(block, record, shape, to.channel);
        for (int field = 0; field < shape->field_count; field++) {
            if (*at != parser->separator)
                return kr_field_fault(block, "too few", (kr_span){at, at}, shape, field);
            if (!(at = read_value(parser, block, at + 1, shape, field, &values[field])))
                return NULL;
        }
    }
    if (*at == parser->separator && !(at = skip_empty_cells(parser, block, at, shape)))
        return NULL;
    kr_keep_record(parser, block, stamp_ns);
    return at;
}

void kr_parse_timeline(kr_parser *parser, kr_block *block) { kr_each_line(parser, block, read_line); }
