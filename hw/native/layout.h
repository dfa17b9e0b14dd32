/* The event that a feed makes, and which of a line's readings goes into each of its fields. */
#ifndef KR_LAYOUT_H
#define KR_LAYOUT_H

#include "reading.h"
#include "record.h"

typedef struct {
    kr_span label;    /* matches a reading's, whatever the case, spaces and punctuation */
    kr_span constant; /* if it has a start, this is the value, and nothing is read */
    size_t position;  /* if not 0, the field also takes this one of the readings that have no label */
    kr_field_type type;
    bool is_hex;
    bool takes_line; /* the whole line, unless a reading has its label */
    bool keeps;      /* its last value, when a line leaves it out. Not for a string. */
} kr_field;

/* Borrows its spans. */
typedef struct {
    kr_span event; /* with its channel, as in a timeline */
    kr_field fields[KR_MAX_FIELDS];
    size_t count;
} kr_layout;

/* The cells of the fields that keep their values. Zeroed, it has none. */
typedef struct {
    int64_t now_ns, lifetime_ns; /* the caller sets these before each line */
    struct kr_kept_cell {
        int64_t read_ns;
        size_t length;
        char text[KR_MAX_NUMBER_BYTES + 2];
    } cells[KR_MAX_FIELDS];
} kr_kept;

bool kr_has_hex(const kr_layout *layout);

typedef enum {
    KR_FITS,
    KR_OTHER_LABELS, /* the line is about something else */
    KR_WRONG_COUNT,  /* values without labels, and not one for each field: any of them might be shifted */
    KR_WRONG_TYPE,
} kr_fit;

/* Writes the event and its cells. Unless it fits, the caller must take back what was written.
 * For KR_WRONG_TYPE, `culprit` is the field. */
kr_fit kr_write_event(kr_writer *writer, const kr_layout *layout, kr_span line, const kr_readings *readings,
                      kr_kept *kept, const kr_field **culprit);

#endif
