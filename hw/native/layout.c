#include "layout.h"

bool kr_has_hex(const kr_layout *layout)
{
    for (size_t index = 0; index < layout->count; index++)
        if (layout->fields[index].is_hex)
            return true;
    return false;
}

static const char *skip_punctuation(const char *at, const char *end)
{
    while (at < end && kr_is_ascii(*at) && !kr_is_letter(*at) && !kr_is_digit(*at))
        at++;
    return at;
}

static bool same_label(kr_span a, kr_span b)
{
    for (;; a.start++, b.start++) {
        a.start = skip_punctuation(a.start, a.end);
        b.start = skip_punctuation(b.start, b.end);
        if (a.start == a.end || b.start == b.end)
            return a.start == a.end && b.start == b.end;
        if (kr_lower(*a.start) != kr_lower(*b.start))
            return false;
    }
}

static const kr_reading *find(const kr_field *field, const kr_readings *readings)
{
    size_t position = 0;
    for (const kr_reading *reading = readings->items; reading < readings->items + readings->count; reading++)
        if (kr_length(reading->label) ? same_label(reading->label, field->label) : ++position == field->position)
            return reading;
    return NULL;
}

static kr_fit choose(const kr_layout *layout, const kr_readings *readings, const kr_reading **chosen)
{
    size_t wanted = 0;
    bool found = false;
    for (size_t index = 0; index < layout->count; index++) {
        const kr_field *field = &layout->fields[index];
        chosen[index] = field->constant.start ? NULL : find(field, readings);
        wanted += !field->constant.start;
        found |= chosen[index] || field->takes_line;
    }
    if (found || wanted == 0)
        return KR_FITS;
    /* A labelled value is never taken by its place: `Error: 5` is no temperature. */
    for (size_t index = 0; index < readings->count; index++)
        if (kr_length(readings->items[index].label))
            return KR_OTHER_LABELS;
    if (readings->count != wanted)
        return KR_WRONG_COUNT;
    const kr_reading *next = readings->items;
    for (size_t index = 0; index < layout->count; index++)
        if (!layout->fields[index].constant.start)
            chosen[index] = next++;
    return KR_FITS;
}

static bool write_field(kr_writer *writer, const kr_field *field, const kr_reading *chosen, kr_span line)
{
    kr_reading reading;
    if (chosen) {
        reading = field->is_hex ? kr_reading_as_bare_hex(*chosen) : *chosen;
    } else if (field->constant.start || field->takes_line) {
        reading = kr_reading_of(field->label, field->constant.start ? field->constant : line);
        reading.was_quoted = true;
    } else {
        return true;
    }
    /* `temp: error` says that the temperature is unknown. A bare `error` may be any line at all, and `21.5`
     * for an integer is a mistake in the config: both need explaining. */
    return kr_write_reading(writer, &reading, field->type) ||
           (reading.kind == KR_READ_TEXT && kr_length(reading.label));
}

/* The cell has been written from `start` on, and is empty if the line left the field out. */
static void keep_or_repeat(kr_writer *writer, size_t start, bool was_read, kr_kept *kept, size_t field)
{
    struct kr_kept_cell *cell = &kept->cells[field];
    size_t length = writer->length - start;
    if (was_read) {
        cell->read_ns = kept->now_ns;
        cell->length = length <= sizeof cell->text ? length : 0;
        if (cell->length)
            memcpy(cell->text, writer->bytes + start, length);
    } else if (kept->now_ns - cell->read_ns < kept->lifetime_ns) {
        kr_write_span(writer, (kr_span){cell->text, cell->text + cell->length});
    }
}

kr_fit kr_write_event(kr_writer *writer, const kr_layout *layout, kr_span line, const kr_readings *readings,
                      kr_kept *kept, const kr_field **culprit)
{
    const kr_reading *chosen[KR_MAX_FIELDS];
    kr_fit fit = choose(layout, readings, chosen);
    if (fit != KR_FITS)
        return fit;
    kr_write_span(writer, layout->event);
    for (size_t index = 0; index < layout->count; index++) {
        kr_write(writer, ",");
        *culprit = &layout->fields[index];
        size_t start = writer->length;
        if (!write_field(writer, *culprit, chosen[index], line))
            return KR_WRONG_TYPE;
        if (layout->fields[index].keeps)
            keep_or_repeat(writer, start, chosen[index] && chosen[index]->text.start, kept, index);
    }
    return KR_FITS;
}
