#include "writer.h"

#include <stdlib.h>

#include "clock.h"

void kr_writer_free(kr_writer *writer)
{
    free(writer->bytes);
    *writer = (kr_writer){0};
}

static bool grow(kr_writer *writer, size_t more)
{
    size_t capacity = 2 * (writer->length + more) + 4096;
    char *bytes = realloc(writer->bytes, capacity);
    if (!bytes) {
        writer->out_of_memory = true;
        return false;
    }
    writer->bytes = bytes;
    writer->capacity = capacity;
    return true;
}

void kr_write_span(kr_writer *writer, kr_span span)
{
    size_t length = kr_length(span);
    if (length == 0 || (writer->capacity - writer->length < length && !grow(writer, length)))
        return;
    memcpy(writer->bytes + writer->length, span.start, length);
    writer->length += length;
}

static void write_digits(kr_writer *writer, uint64_t value, int at_least)
{
    char digits[20], *end = digits + sizeof digits, *start = end;
    for (; value || at_least > 0; value /= 10, at_least--)
        *--start = (char)('0' + value % 10);
    kr_write_span(writer, (kr_span){start, end});
}

void kr_write_integer(kr_writer *writer, int64_t value)
{
    if (value < 0)
        kr_write(writer, "-");
    write_digits(writer, value < 0 ? -(uint64_t)value : (uint64_t)value, 1);
}

void kr_write_stamp(kr_writer *writer, int64_t stamp_ns)
{
    uint64_t time_ns = (uint64_t)(stamp_ns - writer->zero_ns);
    write_digits(writer, time_ns / KR_SECOND_NS, 1);
    kr_write(writer, ".");
    write_digits(writer, time_ns % KR_SECOND_NS, 9);
    kr_write(writer, ",");
}

void kr_write_text_cell(kr_writer *writer, kr_span text)
{
    bool needs_mark = kr_length(text) && *text.start && strchr("=+-@\t'", *text.start);
    kr_write(writer, needs_mark ? "\"'" : "\"");
    while (text.start < text.end) {
        const unsigned char *bytes = (const unsigned char *)text.start;
        size_t length = kr_character_length(text);
        bool is_c1_control = length == 2 && bytes[0] == 0xC2 && bytes[1] < 0xA0;
        if (length == 0 || is_c1_control)
            kr_write(writer, "\xEF\xBF\xBD");
        else if ((bytes[0] < ' ' && bytes[0] != '\t') || bytes[0] == 0x7F)
            kr_write(writer, (char[]){'\xE2', '\x90', (char)(bytes[0] == 0x7F ? 0xA1 : 0x80 + bytes[0]), '\0'});
        else if (bytes[0] == '"')
            kr_write(writer, "\"\"");
        else
            kr_write_span(writer, (kr_span){text.start, text.start + length});
        text.start += length ? length : 1;
    }
    kr_write(writer, "\"");
}
