#include "layout.h"

/* A pattern's group can hold anything. A word says that the value is unknown, as `nan` or `error` does, but
 * `21.5` for an integer or `10z` for a float needs explaining. */
static bool write_value(kr_writer *writer, const kr_layout *layout, const kr_field *field, kr_span text)
{
    kr_number_style style = {layout->comma, field->is_hex};
    if (!text.start || kr_write_cell(writer, text, field->type, style))
        return true;
    kr_span number = {text.start, kr_number_end(text, style.comma)};
    kr_span unit = kr_trim((kr_span){number.end, text.end});
    if (kr_length(number) == 0)
        return true;
    return kr_length(unit) && !field->is_hex && layout->is_unit(layout->context, unit) &&
           kr_write_cell(writer, number, field->type, style);
}

/* The cell has been written from `start` on. */
static void remember(const kr_writer *writer, size_t start, const kr_reading *reading, kr_kept *kept, size_t field)
{
    struct kr_kept_cell *cell = &kept->cells[field];
    cell->length = writer->length - start;
    cell->given_with = reading->given;
    cell->given_since = 0;
    cell->turns_owed -= cell->turns_owed > 0;
    if (cell->length && cell->length <= sizeof cell->text) {
        memcpy(cell->text, writer->bytes + start, cell->length);
        kept->known |= UINT64_C(1) << field;
    }
}

/* Unless the config says so, only a measurement that takes turns with the other lines is repeated. One that
 * comes now and then is more likely a happening, and one that shares a field with this line, such as an id,
 * may be another sensor's. */
static void repeat(kr_writer *writer, const kr_layout *layout, uint64_t given, kr_kept *kept, size_t field,
                   int64_t now_ns)
{
    struct kr_kept_cell *cell = &kept->cells[field];
    uint64_t bit = UINT64_C(1) << field;
    if (cell->given_since & given)
        cell->turns_owed = KR_TURNS_TO_TRUST + 1;
    cell->given_since |= given;
    if (!(kept->known & bit) || now_ns - cell->read_ns >= layout->silent_ns)
        return;
    if (!layout->keep_is_stated && cell->given_with & given)
        return;
    if (kept->measured & bit && (layout->keep_is_stated || !cell->turns_owed))
        kr_write_span(writer, (kr_span){cell->text, cell->text + cell->length});
    else if (!layout->keep_is_stated && layout->fields[field].type != KR_AS_STRING)
        kept->withheld |= bit;
}

const kr_field *kr_write_event(kr_writer *writer, const kr_layout *layout, kr_span line, const kr_reading *reading,
                               kr_kept *kept, int64_t now_ns)
{
    kept->known &= ~reading->given;
    kept->measured = (kept->measured & ~reading->given) | (reading->measured & reading->given);
    kr_write_span(writer, layout->event);
    for (size_t index = 0; index < layout->count; index++) {
        const kr_field *field = &layout->fields[index];
        kr_write(writer, ",");
        size_t start = writer->length;
        if (field->constant.start) {
            kr_write_cell(writer, field->constant, field->type, (kr_number_style){0});
        } else if (reading->given >> index & 1) {
            if (!write_value(writer, layout, field, reading->values[index]))
                return field;
            kept->cells[index].read_ns = now_ns;
            remember(writer, start, reading, kept, index);
        } else if (field->takes_line && line.start) {
            kr_write_text_cell(writer, line);
        } else {
            repeat(writer, layout, reading->given, kept, index, now_ns);
        }
    }
    kr_write(writer, "\n");
    return NULL;
}

void kr_forget_values(kr_kept *kept, size_t field_count)
{
    kept->known = 0;
    for (size_t index = 0; index < field_count; index++)
        kept->cells[index].given_since = 0; /* the lost line may have been its turn */
}
