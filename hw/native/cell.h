/* Numbers as sketches print them, and the timeline cell that a printed value makes for each type of field. */
#ifndef KR_CELL_H
#define KR_CELL_H

#include "writer.h"

#define KR_MAX_NUMBER_BYTES 40

typedef enum { KR_AS_BOOLEAN, KR_AS_INTEGER, KR_AS_FLOAT, KR_AS_STRING } kr_field_type;

/* What a comma between digits means: `1,250` is two numbers, one and a quarter, or 1250. */
typedef enum { KR_COMMA_DIVIDES, KR_COMMA_DECIMAL, KR_COMMA_THOUSANDS } kr_comma;

typedef struct {
    kr_comma comma;
    bool is_hex; /* with no 0x, as `Serial.print(value, HEX)` gives */
} kr_number_style;

/* The end of the number that the text starts with, or its start if there is none. */
const char *kr_number_end(kr_span text, kr_comma comma);

/* Writes the cell, which is empty for a number out of range. False, having written nothing, unless all of
 * the text is a value of that type. */
bool kr_write_cell(kr_writer *writer, kr_span text, kr_field_type type, kr_number_style style);

#endif
