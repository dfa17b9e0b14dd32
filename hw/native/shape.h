/* The shape of a line is the line with a NUL in place of each number. A sketch prints few shapes, so Python
 * works out once what each means (hw/serial), and every later line needs only its shape looked up. */
#ifndef KR_SHAPE_H
#define KR_SHAPE_H

#include "cell.h"
#include "port.h"

typedef struct {
    size_t length;
    char text[KR_MAX_LINE_BYTES];
    const char *in_line[KR_MAX_LINE_BYTES + 1]; /* where each byte of the text came from, and the line's end */
} kr_shape;

/* The line has no NUL, and at most KR_MAX_LINE_BYTES. The shape borrows from it. */
void kr_shape_of(kr_span line, kr_number_style style, kr_shape *shape);

/* The part of the line that these bytes of the shape stand for. */
static inline kr_span kr_shape_part(const kr_shape *shape, size_t start, size_t end)
{
    return (kr_span){shape->in_line[start], shape->in_line[end]};
}

#endif
