#include "shapes.h"

/* A line is places with dividers between them. A place holds any number of `value` or `label: value`. */

static bool is_divider(char c) { return c == ',' || c == '\t' || c == ';' || c == '|'; }
static bool ends_label(char c) { return c == ':' || c == '='; }

static const char *skip_spaces(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* The colons of 12:30:45 end no label. */
static const char *skip_time_of_day(const char *start, const char *end)
{
    const char *at = start;
    while (at < end && kr_is_digit(*at))
        at++;
    bool is_time = at > start && end - at >= 6 && at[0] == ':' && kr_is_digit(at[1]) && kr_is_digit(at[2]) &&
                   at[3] == ':' && kr_is_digit(at[4]) && kr_is_digit(at[5]);
    return is_time ? at + 6 : at;
}

static kr_span word_at(const char *at, const char *end)
{
    const char *start = skip_spaces(at, end);
    for (at = skip_time_of_day(start, end); at < end && *at != ' ' && !is_divider(*at) && !ends_label(*at);)
        at++;
    return (kr_span){start, at};
}

/* All the words up to the next divider, colon or equals sign. */
static kr_span phrase_at(const char *at, const char *end)
{
    kr_span phrase = word_at(at, end), word;
    while (kr_length(word = word_at(phrase.end, end)))
        phrase.end = word.end;
    return phrase;
}

static bool is_label(kr_span words, const char *end)
{
    const char *next = skip_spaces(words.end, end);
    return next < end && ends_label(*next);
}

static bool is_numeric(kr_span word)
{
    kr_reading_kind kind = kr_reading_of(word, word).kind;
    return kind != KR_READ_TEXT && kind != KR_READ_NOTHING;
}

/* Each reader below takes from the front of `rest`, and leaves it alone if it finds nothing. */

static bool read_quoted(kr_span *rest, kr_span label, kr_reading *reading)
{
    if (kr_length(*rest) < 2 || (*rest->start != '"' && *rest->start != '\''))
        return false;
    const char *close = memchr(rest->start + 1, *rest->start, kr_length(*rest) - 1);
    if (!close || (close + 1 < rest->end && close[1] != ' ' && !is_divider(close[1])))
        return false;
    *reading = kr_reading_of(label, (kr_span){rest->start + 1, close});
    reading->was_quoted = true;
    rest->start = close + 1;
    return true;
}

static bool read_number(kr_span *rest, kr_span label, kr_reading *reading)
{
    kr_span word = word_at(rest->start, rest->end);
    *reading = kr_reading_of(label, word);
    if (reading->kind == KR_READ_TEXT || reading->kind == KR_READ_NOTHING || is_label(word, rest->end))
        return false;
    kr_span unit = word_at(word.end, rest->end);
    rest->start = kr_length(unit) && !is_label(unit, rest->end) && kr_is_unit(unit) ? unit.end : word.end;
    return true;
}

static kr_reading read_labelled(kr_span *rest, kr_span label)
{
    kr_reading reading;
    rest->start = skip_spaces(label.end, rest->end);
    while (rest->start < rest->end && (ends_label(*rest->start) || kr_is_blank(*rest->start)))
        rest->start++;
    if (read_quoted(rest, label, &reading) || read_number(rest, label, &reading))
        return reading;
    /* Text runs to the end of its place. If a label follows there, the text is the one word before it. */
    kr_span text = phrase_at(rest->start, rest->end);
    if (is_label(text, rest->end)) {
        kr_span word = word_at(rest->start, rest->end);
        text.end = word.end == text.end ? text.start : word.end;
    }
    rest->start = text.end;
    return kr_reading_of(label, text);
}

/* Whether a phrase is like `temp 21.5 light 300`, and not prose that happens to hold a number. */
static bool is_pairs(kr_span phrase)
{
    for (const char *at = phrase.start; at < phrase.end;) {
        kr_span value = word_at(word_at(at, phrase.end).end, phrase.end), unit = word_at(value.end, phrase.end);
        if (!is_numeric(value))
            return false;
        at = kr_is_unit(unit) && !is_numeric(word_at(unit.end, phrase.end)) ? unit.end : value.end;
    }
    return true;
}

static bool is_hex_words(kr_span phrase)
{
    for (const char *at = phrase.start; at < phrase.end; at++)
        if (*at != ' ' && kr_hex_digit(*at) < 0)
            return false;
    return true;
}

static kr_reading read_next(kr_span *rest, bool bare_hex)
{
    kr_span no_label = {rest->start, rest->start};
    kr_reading reading;
    if (read_quoted(rest, no_label, &reading) || (!bare_hex && read_number(rest, no_label, &reading)))
        return reading;
    kr_span phrase = phrase_at(rest->start, rest->end), word = word_at(rest->start, rest->end);
    if (is_label(phrase, rest->end))
        return read_labelled(rest, phrase);
    if (bare_hex) {
        if (!is_hex_words(phrase))
            return read_next(rest, false);
        phrase = word;
    } else if (kr_is_letter(*word.start) && is_pairs(phrase)) {
        kr_span value = word_at(word.end, rest->end), unit = word_at(value.end, rest->end);
        rest->start = kr_is_unit(unit) && !is_numeric(word_at(unit.end, rest->end)) ? unit.end : value.end;
        return kr_reading_of(word, value);
    }
    rest->start = phrase.end;
    return kr_reading_of(no_label, phrase);
}

static bool read_places(kr_span rest, bool bare_hex, kr_readings *readings)
{
    bool place_is_empty = true;
    while ((rest.start = skip_spaces(rest.start, rest.end)) < rest.end) {
        kr_span nothing = {rest.start, rest.start};
        if (!is_divider(*rest.start)) {
            if (!kr_readings_add(readings, read_next(&rest, bare_hex)))
                return false;
            place_is_empty = false;
        } else if (*rest.start++ != '\t') { /* Tabs also line things up, so two in a row leave no gap. */
            if (place_is_empty && !kr_readings_add(readings, kr_reading_of(nothing, nothing)))
                return false;
            place_is_empty = true;
        }
    }
    return true;
}

static bool is_bracketed(kr_span line)
{
    if (kr_length(line) < 2)
        return false;
    char open = *line.start, close = line.end[-1];
    return (open == '(' && close == ')') || (open == '[' && close == ']') || (open == '<' && close == '>');
}

const char *kr_read_line(kr_span line, bool bare_hex, kr_readings *readings)
{
    readings->count = readings->scratch_used = 0;
    line = kr_trim(line);
    if (kr_length(line) && *line.start == '{')
        return kr_read_object(line, readings) ? NULL : "not a whole JSON object, or too large or deep a one";
    if (is_bracketed(line))
        line = (kr_span){line.start + 1, line.end - 1};
    return read_places(line, bare_hex, readings) ? NULL : "more than 128 values in a line";
}
