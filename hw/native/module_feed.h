/* Binds a feed to the Python that says what its lines mean. The contract is in _capture.pyi. */
#ifndef KR_MODULE_FEED_H
#define KR_MODULE_FEED_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "feed.h"
#include "shape.h"

typedef struct {
    const kr_layout *layout;
    PyObject *known, *learn, *match, *groups, *is_unit, *opened, *withheld, *observe; /* borrowed */
    PyObject *meaning; /* of the last line, which borrows from it; the owner releases it */
    uint64_t measured_by_pattern;
    kr_number_style style;
    kr_shape shape;
} kr_feed_binding;

/* Borrows from a FeedLayout. False, with an exception set, on failure. */
bool kr_bind_feed(PyObject *description, kr_feed *feed, kr_feed_binding *binding);
PyObject *kr_split_line(PyObject *module, PyObject *arguments);
/* A converter for "O&": a str as its UTF-8, or None as a span with no start. */
int kr_to_span(PyObject *object, void *span);

#endif
