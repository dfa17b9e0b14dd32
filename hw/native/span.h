/* Borrowed bytes. Letters and digits are ASCII ones, whatever the locale. */
#ifndef KR_SPAN_H
#define KR_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct {
    const char *start, *end;
} kr_span;

static inline kr_span kr_span_of(const char *text) { return (kr_span){text, text + strlen(text)}; }
static inline size_t kr_length(kr_span span) { return (size_t)(span.end - span.start); }

static inline bool kr_is_digit(char c) { return c >= '0' && c <= '9'; }
static inline bool kr_is_blank(char c) { return c == ' ' || c == '\t'; }
static inline char kr_lower(char c) { return c >= 'A' && c <= 'Z' ? (char)(c - 'A' + 'a') : c; }
static inline bool kr_is_letter(char c) { return kr_lower(c) >= 'a' && kr_lower(c) <= 'z'; }

/* The value of a hexadecimal digit, or -1. */
static inline int kr_hex_digit(char c)
{
    return kr_is_digit(c) ? c - '0' : kr_lower(c) >= 'a' && kr_lower(c) <= 'f' ? kr_lower(c) - 'a' + 10 : -1;
}

static inline const char *kr_skip_hex_digits(const char *at, const char *end)
{
    while (at < end && kr_hex_digit(*at) >= 0)
        at++;
    return at;
}

static inline kr_span kr_trim(kr_span span)
{
    while (span.start < span.end && kr_is_blank(*span.start))
        span.start++;
    while (span.start < span.end && kr_is_blank(span.end[-1]))
        span.end--;
    return span;
}

/* The bytes in the first character of a span that is not empty, or 0 if it is not well-formed UTF-8. */
size_t kr_character_length(kr_span span);
/* Whether it is UTF-8 without a NUL. What comes at a wrong baud rate hardly ever is. */
bool kr_is_text(kr_span span);
/* Whether it is one of the words in `list`, ignoring case. Each there is in lower case and ends in a space. */
bool kr_is_one_of(kr_span span, const char *list);

#endif
