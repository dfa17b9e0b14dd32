/* Timeline lines, written into a buffer that grows. */
#ifndef KR_WRITER_H
#define KR_WRITER_H

#include <stdint.h>

#include "span.h"

typedef struct {
    char *bytes;
    size_t length, capacity;
    int64_t zero_ns;
    bool out_of_memory; /* stays set, and the bytes are then of no use */
} kr_writer;

void kr_writer_free(kr_writer *writer);

/* Starts a line with its time and a comma. The stamp is not before time zero. */
void kr_write_stamp(kr_writer *writer, int64_t stamp_ns);
void kr_write_span(kr_writer *writer, kr_span span);
static inline void kr_write(kr_writer *writer, const char *text) { kr_write_span(writer, kr_span_of(text)); }
void kr_write_integer(kr_writer *writer, int64_t value);
/* A quoted cell, whatever the bytes. A control character other than tab becomes its picture (U+2400 on),
 * and a byte that is not UTF-8 becomes U+FFFD: nothing in it can end the line or drive a terminal.
 * An apostrophe goes before what a spreadsheet would take for a formula, and a recording's reader drops it. */
void kr_write_text_cell(kr_writer *writer, kr_span text);

#endif
