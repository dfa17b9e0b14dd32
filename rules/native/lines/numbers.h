/* Numbers from text, exactly and whatever the locale.
 *
 * The quick readers take the plain forms that programs write and return where they stopped, or NULL.
 * All else goes through kr_decimal, which gives the same values. */
#ifndef KR_NUMBERS_H
#define KR_NUMBERS_H

#include <float.h>

#include "record.h"
#include "words.h"

#define KR_SECOND_NS 1000000000
#define KR_NO_MARK (-1)

/* A number as it was written. */
typedef struct {
    kr_span whole, fraction;
    int32_t exponent;
    char mark; /* '.', ',' or 0 */
    bool negative;
} kr_decimal;

/* False unless all of `text` is one number, such as 12, -.5, 1,5 or 1E-3. */
bool kr_decimal_read(kr_span text, kr_decimal *number);

/* Whether the mark could just as well separate thousands, as in 1,234. */
bool kr_decimal_looks_grouped(const kr_decimal *number);

/* The nearest integer to the number times 10^scale, with halves away from zero. False if out of range. */
bool kr_decimal_scaled(const kr_decimal *number, int scale, int64_t *value, bool *exact);

/* The nearest double. False if that is infinite. */
bool kr_decimal_real(const kr_decimal *number, double *value);

/* nan, inf or infinity, with any sign and letter case. */
bool kr_named_real(kr_span text, double *value);

static const uint32_t kr_powers_of_ten[] = {1,      10,      100,      1000,      10000,
                                            100000, 1000000, 10000000, 100000000, 1000000000};

/* Reads up to eight digits, and returns how many. */
KR_INLINE unsigned kr_digits(const char *at, uint64_t *value)
{
    uint64_t word = kr_word(at) ^ KR_EACH('0');
    uint64_t others = (word | (word + KR_EACH(0x80 - 10))) & KR_EACH(0x80);
    unsigned count = 8;
    if (others) {
        count = (unsigned)__builtin_ctzll(others) / 8;
        if (!count)
            return 0;
        word <<= 64 - 8 * count;
    }
    /* Neighbours join into pairs, then fours, then the eight. */
    word = (word * (10 * 256 + 1) >> 8) & UINT64_C(0x00ff00ff00ff00ff);
    word = (word * (100 * 65536 + 1) >> 16) & UINT64_C(0x0000ffff0000ffff);
    *value = word * ((UINT64_C(10000) << 32) + 1) >> 32;
    return count;
}

KR_INLINE const char *kr_quick_time(const char *at, int mark, int64_t *ns)
{
    uint64_t seconds, fraction = 0;
    unsigned count = kr_digits(at, &seconds);
    if (!count)
        return NULL;
    at += count;
    if (count == 8) {
        for (; count < 10 && kr_is_digit(*at); count++)
            seconds = seconds * 10 + (uint64_t)(*at++ - '0');
        if (seconds >= KR_MAX_TIME_NS / KR_SECOND_NS)
            return NULL;
    }
    if ((uint8_t)*at == mark) {
        count = kr_digits(++at, &fraction);
        if (count == 8 && kr_is_digit(at[8])) {
            fraction = fraction * 10 + (uint64_t)(at[8] - '0');
            at += 9;
        } else {
            fraction *= kr_powers_of_ten[9 - count];
            at += count;
        }
    }
    *ns = (int64_t)(seconds * KR_SECOND_NS + fraction);
    return at;
}

KR_INLINE const char *kr_quick_integer(const char *at, int64_t *value)
{
    uint64_t size;
    bool negative = *at == '-';
    unsigned count = kr_digits(at += negative, &size);
    if (!count)
        return NULL;
    for (at += count; count < 18 && kr_is_digit(*at); count++)
        size = size * 10 + (uint64_t)(*at++ - '0');
    *value = negative ? -(int64_t)size : (int64_t)size;
    return at;
}

/* Fifteen digits and their power of ten are both exact, so the one division rounds correctly. */
KR_INLINE const char *kr_quick_real(const char *at, int mark, double *value)
{
    uint64_t whole, fraction = 0;
    bool negative = *at == '-';
    unsigned count = kr_digits(at += negative, &whole);
    if (!count || count == 8 || FLT_EVAL_METHOD > 1)
        return NULL;
    at += count;
    count = 0;
    if ((uint8_t)*at == mark) {
        count = kr_digits(++at, &fraction);
        at += count;
    }
    double size = (double)(int64_t)(whole * kr_powers_of_ten[count] + fraction) / kr_powers_of_ten[count];
    *value = negative ? -size : size;
    return at;
}

#endif
