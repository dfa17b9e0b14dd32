#include "shape.h"

static bool is_in_word(char c) { return kr_is_digit(c) || kr_is_letter(c) || c == '.'; }

/* `3FF`, but not `face` or `C`, which may as well be a label or a unit. */
static const char *hex_word_end(const char *start, const char *end)
{
    const char *word_end = kr_skip_hex_digits(start, end);
    if (word_end == end || !is_in_word(*word_end))
        for (const char *at = start; at < word_end; at++)
            if (kr_is_digit(*at))
                return word_end;
    return start;
}

void kr_shape_of(kr_span line, kr_number_style style, kr_shape *shape)
{
    size_t length = 0;
    for (const char *at = line.start; at < line.end; length++) {
        /* Within a word, as in `2027-03-14`, a dash is no sign. */
        bool starts_word = at == line.start || !is_in_word(at[-1]);
        const char *end = at;
        if (kr_is_digit(*at) || (starts_word && (*at == '-' || *at == '+' || *at == '.')))
            end = kr_number_end((kr_span){at, line.end}, style.comma);
        if (style.is_hex && starts_word && hex_word_end(at, line.end) > end)
            end = hex_word_end(at, line.end);
        shape->in_line[length] = at;
        shape->text[length] = end > at ? '\0' : *at;
        at = end > at ? end : at + 1;
    }
    shape->in_line[length] = line.end;
    shape->length = length;
}
