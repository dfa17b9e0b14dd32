/* The binding's `line_fields`: the readings in a line as Python values, to be shown to a person. */
#ifndef KR_MODULE_FIELDS_H
#define KR_MODULE_FIELDS_H

#include <Python.h>

PyObject *kr_line_fields(PyObject *module, PyObject *line);

#endif
