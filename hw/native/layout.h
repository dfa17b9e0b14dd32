/* The event that a feed makes: its cells from what a line gave, and from what earlier lines gave. */
#ifndef KR_LAYOUT_H
#define KR_LAYOUT_H

#include "cell.h"
#include "record.h"

/* A field that has missed its turn is taken for a happening until it has taken this many. */
#define KR_TURNS_TO_TRUST 8

typedef struct {
    kr_span name;
    kr_span constant; /* if it has a start, this is the value, and nothing is read */
    kr_field_type type;
    bool is_hex;
    bool takes_line;
} kr_field;

/* Borrows its spans. */
typedef struct {
    kr_span event; /* with its channel, as in a timeline */
    kr_field fields[KR_MAX_FIELDS];
    size_t count;
    kr_comma comma;
    bool keep_is_stated; /* the config names the measurements, so they need not take turns to be kept */
    int64_t silent_ns;   /* how long the feed may go without a reading, and so how long a value is kept */
    bool (*is_unit)(void *context, kr_span text);
    void *context;
} kr_layout;

/* What one line gave. Masks have a bit for each field. */
typedef struct {
    uint64_t given;
    uint64_t measured;             /* a state, such as a temperature, and not a happening, such as a knock */
    kr_span values[KR_MAX_FIELDS]; /* of those given; one with no start is unknown */
} kr_reading;

/* The last value of each field. Zeroed, it has none. */
typedef struct {
    uint64_t known, measured;
    uint64_t withheld; /* fields that were left unknown for want of `keep` in the config */
    struct kr_kept_cell {
        int64_t read_ns;
        uint64_t given_with, given_since;
        unsigned turns_owed;
        size_t length;
        char text[KR_MAX_NUMBER_BYTES + 1];
    } cells[KR_MAX_FIELDS];
} kr_kept;

/* Writes the event and its cells, and returns NULL. Or it returns a field whose value is of another type,
 * and the caller must take back what was written and forget what is kept. */
const kr_field *kr_write_event(kr_writer *writer, const kr_layout *layout, kr_span line, const kr_reading *reading,
                               kr_kept *kept, int64_t now_ns);
void kr_forget_values(kr_kept *kept, size_t field_count);

#endif
