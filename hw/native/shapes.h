/* Finds the readings in a line, in the shapes that Arduino and Pico sketches print. */
#ifndef KR_SHAPES_H
#define KR_SHAPES_H

#include "reading.h"

#define KR_MAX_JSON_DEPTH 8

/* The line is text (kr_is_text), and the readings borrow from it. Returns NULL, or why it cannot be read.
 * With `bare_hex`, `FF 10 C` is three values, and not a label, a number and its unit. */
const char *kr_read_line(kr_span line, bool bare_hex, kr_readings *readings);

/* One object, as JSON or as Python prints a dict. What is nested is labelled `outer.inner`, or `list.1`
 * onwards. False unless the whole object is there, and fits. */
bool kr_read_object(kr_span line, kr_readings *readings);

#endif
