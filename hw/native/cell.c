#include "cell.h"

/* Floats reach 1.8e308. No sensor means anything beyond this, in either direction. */
#define MAX_MAGNITUDE 300

typedef struct {
    kr_span whole, fraction, exponent; /* the exponent with its `e`; its end is the end of the number */
    bool is_negative;
} decimal;

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && kr_is_digit(*at))
        at++;
    return at;
}

static const char *skip_sign(const char *at, const char *end) { return at + (at < end && (*at == '-' || *at == '+')); }

static const char *skip_whole_part(const char *start, const char *end, kr_comma comma)
{
    const char *at = skip_digits(start, end);
    if (comma == KR_COMMA_THOUSANDS && at > start && at - start <= 3)
        while (at < end && *at == ',' && skip_digits(at + 1, end) - at == 4)
            at += 4;
    return at;
}

/* `5.` is a number, but the dots of `5...` and the comma of `5, 6` are no part of one. */
static bool is_point(const char *at, const char *end, kr_comma comma, bool follows_digits)
{
    if (comma == KR_COMMA_DECIMAL)
        return follows_digits && end - at > 1 && *at == ',' && kr_is_digit(at[1]);
    return at < end && *at == '.' && (at + 1 == end || at[1] != '.');
}

static bool split_decimal(kr_span text, kr_comma comma, decimal *parts)
{
    const char *at = skip_sign(text.start, text.end);
    parts->is_negative = at > text.start && *text.start == '-';
    parts->whole = (kr_span){at, skip_whole_part(at, text.end, comma)};
    at = parts->whole.end + is_point(parts->whole.end, text.end, comma, kr_length(parts->whole));
    parts->fraction = (kr_span){at, skip_digits(at, text.end)};
    at = parts->fraction.end;
    parts->exponent = (kr_span){at, at};
    if (at < text.end && kr_lower(*at) == 'e') {
        const char *digits = skip_sign(at + 1, text.end);
        if (skip_digits(digits, text.end) > digits)
            parts->exponent.end = skip_digits(digits, text.end);
    }
    return kr_length(parts->whole) || kr_length(parts->fraction);
}

static bool has_hex_prefix(kr_span text)
{
    return kr_length(text) > 2 && text.start[0] == '0' && kr_lower(text.start[1]) == 'x' &&
           kr_hex_digit(text.start[2]) >= 0;
}

const char *kr_number_end(kr_span text, kr_comma comma)
{
    decimal parts;
    if (has_hex_prefix(text))
        return kr_skip_hex_digits(text.start + 2, text.end);
    return split_decimal(text, comma, &parts) ? parts.exponent.end : text.start;
}

static bool is_in_range(const decimal *parts)
{
    size_t magnitude = 0;
    for (const char *at = parts->exponent.start; at < parts->exponent.end && magnitude <= MAX_MAGNITUDE; at++)
        if (kr_is_digit(*at))
            magnitude = magnitude * 10 + (size_t)(*at - '0');
    return magnitude + kr_length(parts->whole) <= MAX_MAGNITUDE;
}

static bool write_integer(kr_writer *writer, kr_span digits, uint64_t base, bool is_negative)
{
    uint64_t size = 0, limit = (uint64_t)INT64_MAX + is_negative;
    for (const char *at = digits.start; at < digits.end; at++) {
        if (*at == ',')
            continue;
        uint64_t digit = (uint64_t)kr_hex_digit(*at);
        if (__builtin_mul_overflow(size, base, &size) || size > limit - digit)
            return false;
        size += digit;
    }
    kr_write_integer(writer, (int64_t)(is_negative ? -size : size));
    return true;
}

static bool write_hex(kr_writer *writer, kr_span text)
{
    text.start += has_hex_prefix(text) ? 2 : 0;
    return kr_length(text) && kr_skip_hex_digits(text.start, text.end) == text.end &&
           write_integer(writer, text, 16, false);
}

/* Arduino prints a whole float as 21.00. */
static bool is_whole(const decimal *parts)
{
    for (const char *at = parts->fraction.start; at < parts->fraction.end; at++)
        if (*at != '0')
            return false;
    return kr_length(parts->exponent) == 0;
}

/* The digits are passed on as printed, so they are rounded once, by whoever reads the timeline. */
static void write_float(kr_writer *writer, const decimal *parts)
{
    char text[KR_MAX_NUMBER_BYTES + 1], *digits = text + parts->is_negative, *end = digits;
    text[0] = '-';
    for (const char *at = parts->whole.start; at < parts->whole.end; at++)
        if (*at != ',' && (*at != '0' || end > digits))
            *end++ = *at;
    if (end == digits)
        *end++ = '0';
    if (kr_length(parts->fraction))
        *end++ = '.';
    for (const char *at = parts->fraction.start; at < parts->exponent.end; at++)
        *end++ = *at;
    kr_write_span(writer, (kr_span){text, end});
}

static bool write_boolean(kr_writer *writer, kr_span word)
{
    bool is_true = kr_is_one_of(word, "1 true on high yes ");
    if (!is_true && !kr_is_one_of(word, "0 false off low no "))
        return false;
    kr_write(writer, is_true ? "true" : "false");
    return true;
}

bool kr_write_cell(kr_writer *writer, kr_span text, kr_field_type type, kr_number_style style)
{
    decimal parts;
    if (type == KR_AS_STRING) {
        kr_write_text_cell(writer, text);
        return true;
    }
    if (type == KR_AS_BOOLEAN)
        return write_boolean(writer, text);
    if (style.is_hex || has_hex_prefix(text))
        return write_hex(writer, text);
    if (kr_length(text) > KR_MAX_NUMBER_BYTES || !split_decimal(text, style.comma, &parts) ||
        parts.exponent.end != text.end)
        return false;
    if (!is_in_range(&parts))
        return true;
    if (type == KR_AS_INTEGER)
        return is_whole(&parts) && write_integer(writer, parts.whole, 10, parts.is_negative);
    write_float(writer, &parts);
    return true;
}
