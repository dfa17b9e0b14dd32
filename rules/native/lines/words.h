/* Looks at text a word at a time. Whoever owns the text keeps KR_PADDING readable bytes behind it. */
#ifndef KR_WORDS_H
#define KR_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define KR_PADDING 16
#define KR_EACH(byte) (UINT64_C(0x0101010101010101) * (uint8_t)(byte))
#define KR_INLINE static inline __attribute__((always_inline))
#define KR_RARE __attribute__((noinline))
#define kr_likely(condition) __builtin_expect(!!(condition), 1)

typedef struct {
    const char *start, *end;
} kr_span;

KR_INLINE size_t kr_length(kr_span span) { return (size_t)(span.end - span.start); }
KR_INLINE bool kr_is_digit(char c) { return c >= '0' && c <= '9'; }
KR_INLINE bool kr_is_newline(char c) { return c == '\n' || c == '\r'; }
KR_INLINE char kr_lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c + 'a' - 'A') : c; }

/* The first byte is the lowest. */
KR_INLINE uint64_t kr_word(const char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    word = __builtin_bswap64(word);
#endif
    return word;
}

/* The first byte that is `one`, `other`, a newline, a tab or below, or not ASCII. There must be one. */
KR_INLINE const char *kr_plain_end(const char *at, char one, char other)
{
#ifdef __SSE2__
    for (;; at += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)at);
        __m128i named =
            _mm_cmpeq_epi8(bytes, _mm_set1_epi8(one)) | _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other));
        /* Compared as signed, what is not ASCII is low too. */
        int marks = _mm_movemask_epi8(named | _mm_cmplt_epi8(bytes, _mm_set1_epi8('\r' + 1)));
        if (kr_likely(marks))
            return at + (unsigned)__builtin_ctz((unsigned)marks);
    }
#else
    for (;; at += 8) {
        uint64_t word = kr_word(at);
        /* A borrow can mark bytes wrongly, but only after one that is marked rightly. */
        uint64_t marks = word | (word - KR_EACH('\r' + 1)) | ((word ^ KR_EACH(one)) - KR_EACH(1)) |
                         ((word ^ KR_EACH(other)) - KR_EACH(1));
        if ((marks &= KR_EACH(0x80)))
            return at + __builtin_ctzll(marks) / 8;
    }
#endif
}

KR_INLINE const char *kr_line_end(const char *at)
{
    while (!kr_is_newline(*at))
        at++;
    return at;
}

/* Whether the span is `lower` in any letter case. */
KR_INLINE bool kr_spells(kr_span span, const char *lower)
{
    size_t length = strlen(lower);
    if (kr_length(span) != length)
        return false;
    for (size_t at = 0; at < length; at++)
        if (kr_lower(span.start[at]) != lower[at])
            return false;
    return true;
}

/* Strict, as Python is: no overlong forms, no surrogates, nothing above U+10FFFF. */
static inline bool kr_is_utf8(kr_span span)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    while (span.start < span.end) {
        uint8_t lead = (uint8_t)*span.start++;
        if (lead < 0x80)
            continue;
        size_t more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
        if (lead < 0xc0 || lead > 0xf4 || kr_length(span) < more)
            return false;
        uint32_t code = lead & (0x3fu >> more);
        for (size_t at = 0; at < more; at++) {
            uint8_t byte = (uint8_t)*span.start++;
            if ((byte & 0xc0) != 0x80)
                return false;
            code = code << 6 | (byte & 0x3f);
        }
        if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
            return false;
    }
    return true;
}

#endif
