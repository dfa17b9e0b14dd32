/* One value that a sensor printed, and what it is worth as each type of field. */
#ifndef KR_READING_H
#define KR_READING_H

#include "writer.h"

#define KR_MAX_READINGS 128
#define KR_MAX_NUMBER_BYTES 40

typedef enum {
    KR_READ_NOTHING, /* an empty place, or JSON's null */
    KR_READ_UNKNOWN, /* nan, inf, ovf, None, or beyond the range of a float */
    KR_READ_DECIMAL,
    KR_READ_HEX,
    KR_READ_TEXT,
} kr_reading_kind;

typedef struct {
    kr_span label;  /* empty if it had none */
    kr_span text;   /* as printed, less any quotes; it has no start for a pattern's group that took no part */
    kr_span number; /* the text less its unit */
    kr_reading_kind kind;
    bool was_quoted;
} kr_reading;

typedef struct {
    kr_reading items[KR_MAX_READINGS];
    size_t count;
    /* For labels and texts that are not in the line as such. */
    char scratch[8192];
    size_t scratch_used;
} kr_readings;

typedef enum { KR_AS_BOOLEAN, KR_AS_INTEGER, KR_AS_FLOAT, KR_AS_STRING } kr_field_type;

/* A number counts only if all of the text is that number and perhaps a unit: `3FF` and `1_0` are text. */
kr_reading kr_reading_of(kr_span label, kr_span text);
/* The same, for a value printed with `Serial.print(value, HEX)`. */
kr_reading kr_reading_as_bare_hex(kr_reading reading);
bool kr_is_unit(kr_span word);

/* False if there is no room. */
bool kr_readings_add(kr_readings *readings, kr_reading reading);

/* Writes the timeline cell, which is empty for an unknown reading. False, having written nothing, if the
 * reading is not of that type. */
bool kr_write_reading(kr_writer *writer, const kr_reading *reading, kr_field_type type);

#endif
