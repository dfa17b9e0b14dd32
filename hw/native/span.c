#include "span.h"

#include <stdint.h>

size_t kr_character_length(kr_span span)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)span.start;
    if (bytes[0] < 0x80)
        return 1;
    size_t length = bytes[0] < 0xC0 ? 0 : bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : bytes[0] < 0xF8 ? 4 : 0;
    if (length == 0 || length > kr_length(span))
        return 0;
    uint32_t code = bytes[0] & (0x7Fu >> length);
    for (size_t index = 1; index < length; index++) {
        if ((bytes[index] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[index] & 0x3F);
    }
    bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

bool kr_is_text(kr_span span)
{
    while (span.start < span.end) {
        size_t length = kr_character_length(span);
        if (length == 0 || *span.start == '\0')
            return false;
        span.start += length;
    }
    return true;
}

bool kr_is_one_of(kr_span span, const char *list)
{
    while (*list) {
        const char *at = span.start;
        while (at < span.end && *list != ' ' && kr_lower(*at) == *list)
            at++, list++;
        if (at == span.end && *list == ' ')
            return true;
        while (*list++ != ' ') {
        }
    }
    return false;
}
