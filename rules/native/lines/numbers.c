#include "numbers.h"

#include <math.h>
#include <stdlib.h>

/* Beyond any count of digits that a line can hold, so clamping changes no value. */
#define MAX_EXPONENT 100000000
/* No double needs more than 768 digits to be told from its neighbour. */
#define MAX_REAL_DIGITS 800

static kr_span take_digits(kr_span *text)
{
    kr_span digits = {text->start, text->start};
    while (digits.end < text->end && kr_is_digit(*digits.end))
        digits.end++;
    text->start = digits.end;
    return digits;
}

static char take_either(kr_span *text, char one, char other)
{
    return kr_length(*text) && (*text->start == one || *text->start == other) ? *text->start++ : 0;
}

/* True for a minus, also the typographic one. */
static bool take_sign(kr_span *text)
{
    if (kr_length(*text) < 3 || memcmp(text->start, "\xe2\x88\x92", 3))
        return take_either(text, '-', '+') == '-';
    text->start += 3;
    return true;
}

bool kr_decimal_read(kr_span text, kr_decimal *number)
{
    number->negative = take_sign(&text);
    number->whole = take_digits(&text);
    number->mark = take_either(&text, '.', ',');
    number->fraction = take_digits(&text);
    number->exponent = 0;
    if (take_either(&text, 'e', 'E')) {
        bool negative = take_sign(&text);
        kr_span digits = take_digits(&text);
        if (!kr_length(digits))
            return false;
        for (; digits.start < digits.end && number->exponent < MAX_EXPONENT; digits.start++)
            number->exponent = number->exponent * 10 + (*digits.start - '0');
        if (negative)
            number->exponent = -number->exponent;
    }
    return !kr_length(text) && (kr_length(number->whole) || kr_length(number->fraction));
}

bool kr_decimal_looks_grouped(const kr_decimal *number)
{
    size_t whole = kr_length(number->whole);
    return kr_length(number->fraction) == 3 && whole >= 1 && whole <= 3 && *number->whole.start != '0' &&
           !number->exponent;
}

static int32_t digit_count(const kr_decimal *number)
{
    return (int32_t)(kr_length(number->whole) + kr_length(number->fraction));
}

static char digit_at(const kr_decimal *number, int32_t at)
{
    int32_t whole = (int32_t)kr_length(number->whole);
    return at < whole ? number->whole.start[at] : number->fraction.start[at - whole];
}

bool kr_decimal_scaled(const kr_decimal *number, int scale, int64_t *value, bool *exact)
{
    uint64_t size = 0, most = (uint64_t)INT64_MAX + number->negative;
    int32_t count = digit_count(number);
    int32_t point = (int32_t)kr_length(number->whole) + number->exponent + scale;
    for (int32_t at = 0; at < point && (at < count || size); at++) {
        if (size > INT64_MAX / 10)
            return false;
        size = size * 10 + (at < count ? (uint64_t)(digit_at(number, at) - '0') : 0);
    }
    *exact = true;
    for (int32_t at = point < 0 ? 0 : point; at < count; at++)
        *exact &= digit_at(number, at) == '0';
    size += point >= 0 && point < count && digit_at(number, point) >= '5';
    if (size > most)
        return false;
    *value = number->negative && size ? -(int64_t)(size - 1) - 1 : (int64_t)size;
    return true;
}

bool kr_decimal_real(const kr_decimal *number, double *value)
{
    /* Written again as digits and an exponent: without a point, strtod is the same in every locale. */
    char text[MAX_REAL_DIGITS + 16];
    int32_t count = digit_count(number), at = 0, length = 0;
    int32_t exponent = number->exponent - (int32_t)kr_length(number->fraction);
    while (at < count - 1 && digit_at(number, at) == '0')
        at++;
    while (at < count && length < MAX_REAL_DIGITS)
        text[length++] = digit_at(number, at++);
    exponent += count - at;
    for (; at < count; at++)
        if (digit_at(number, at) != '0')
            text[length - 1] |= 1; /* what is cut off still breaks a tie */
    text[length++] = 'e';
    text[length++] = exponent < 0 ? '-' : '+';
    for (int power = abs(exponent) < 100 ? 1 : 9; power >= 0; power--)
        text[length++] = (char)('0' + (uint32_t)abs(exponent) / kr_powers_of_ten[power] % 10);
    text[length] = '\0';
    double size = strtod(text, NULL);
    *value = number->negative ? -size : size;
    return !isinf(size);
}

bool kr_named_real(kr_span text, double *value)
{
    bool negative = take_sign(&text);
    if (kr_spells(text, "nan"))
        *value = NAN;
    else if (kr_spells(text, "inf") || kr_spells(text, "infinity"))
        *value = negative ? -INFINITY : INFINITY;
    else
        return false;
    return true;
}
