/* Sketches build their JSON by hand, with nan in it, and MicroPython prints a dict with single quotes:
 * a JSON library would refuse both. */
#include <stdio.h>

#include "shapes.h"

typedef struct {
    kr_span rest;
    kr_readings *readings;
} parser;

static bool next_is(parser *p, char c)
{
    p->rest = kr_trim(p->rest);
    return p->rest.start < p->rest.end && *p->rest.start == c;
}

static bool take(parser *p, char c)
{
    bool found = next_is(p, c);
    p->rest.start += found;
    return found;
}

static const char *scratch_end(const parser *p) { return p->readings->scratch + p->readings->scratch_used; }

static bool keep(parser *p, kr_span text)
{
    kr_readings *readings = p->readings;
    if (kr_length(text) > sizeof readings->scratch - readings->scratch_used)
        return false;
    memcpy(readings->scratch + readings->scratch_used, text.start, kr_length(text));
    readings->scratch_used += kr_length(text);
    return true;
}

static bool keep_character(parser *p, uint32_t code)
{
    static const unsigned char lead[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    char bytes[4];
    size_t length = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
    for (size_t index = length - 1; index > 0; index--, code >>= 6)
        bytes[index] = (char)(0x80 | (code & 0x3F));
    bytes[0] = (char)(lead[length] | code);
    return keep(p, (kr_span){bytes, bytes + length});
}

static bool read_code(parser *p, size_t digits, uint32_t *code)
{
    for (*code = 0; digits; digits--) {
        if (p->rest.start == p->rest.end || kr_hex_digit(*p->rest.start) < 0)
            return false;
        *code = *code * 16 + (uint32_t)kr_hex_digit(*p->rest.start++);
    }
    return true;
}

static bool keep_escape(parser *p)
{
    static const char letters[] = "bfnrt\"'\\/", meanings[] = "\b\f\n\r\t\"'\\/";
    char letter = *p->rest.start++;
    const char *simple = memchr(letters, letter, sizeof letters - 1);
    uint32_t code, low;
    if (simple)
        return keep_character(p, (uint32_t)meanings[simple - letters]);
    if ((letter != 'u' && letter != 'x') || !read_code(p, letter == 'u' ? 4 : 2, &code))
        return false;
    if (code < 0xD800 || code > 0xDFFF)
        return keep_character(p, code);
    if (code > 0xDBFF || !take(p, '\\') || !take(p, 'u') || !read_code(p, 4, &low) || low >> 10 != 0x37)
        return false;
    return keep_character(p, 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF));
}

static bool next_is_quote(parser *p) { return next_is(p, '"') || next_is(p, '\''); }

static bool keep_string(parser *p)
{
    char quote = *p->rest.start++;
    while (p->rest.start < p->rest.end) {
        const char *at = p->rest.start++;
        if (*at == quote)
            return true;
        bool is_escape = *at == '\\' && p->rest.start < p->rest.end;
        if (!(is_escape ? keep_escape(p) : keep(p, (kr_span){at, at + 1})))
            return false;
    }
    return false;
}

static kr_span read_bare(parser *p)
{
    static const char enders[] = ",:{}[]()\"'";
    const char *start = p->rest.start;
    while (p->rest.start < p->rest.end && !memchr(enders, *p->rest.start, sizeof enders - 1))
        p->rest.start++;
    return kr_trim((kr_span){start, p->rest.start});
}

static bool keep_key(parser *p) { return (next_is_quote(p) ? keep_string(p) : keep(p, read_bare(p))) && take(p, ':'); }

static bool keep_position(parser *p, unsigned position)
{
    char digits[12];
    snprintf(digits, sizeof digits, "%u", position);
    return keep(p, kr_span_of(digits));
}

static bool read_value(parser *p, kr_span label, int depth);

static bool read_members(parser *p, kr_span outer, char close, int depth)
{
    for (unsigned position = 1; !take(p, close); position++) {
        kr_span label = {scratch_end(p), NULL};
        if (kr_length(outer) && !(keep(p, outer) && keep(p, kr_span_of("."))))
            return false;
        if (!(close == '}' ? keep_key(p) : keep_position(p, position)))
            return false;
        label.end = scratch_end(p);
        if (!read_value(p, label, depth) || !(take(p, ',') || next_is(p, close)))
            return false;
    }
    return true;
}

static bool read_value(parser *p, kr_span label, int depth)
{
    char close = take(p, '{') ? '}' : take(p, '[') ? ']' : take(p, '(') ? ')' : '\0';
    if (close)
        return depth < KR_MAX_JSON_DEPTH && read_members(p, label, close, depth + 1);
    kr_reading reading;
    if (next_is_quote(p)) {
        const char *start = scratch_end(p);
        if (!keep_string(p))
            return false;
        reading = kr_reading_of(label, (kr_span){start, scratch_end(p)});
        reading.was_quoted = true;
    } else {
        reading = kr_reading_of(label, read_bare(p));
        if (kr_is_one_of(reading.text, "null none "))
            reading.kind = KR_READ_NOTHING;
    }
    return kr_readings_add(p->readings, reading);
}

bool kr_read_object(kr_span line, kr_readings *readings)
{
    parser p = {line, readings};
    return read_value(&p, (kr_span){line.start, line.start}, 0) && kr_length(kr_trim(p.rest)) == 0;
}
