#include "module_fields.h"

#include "shapes.h"

static PyObject *to_str(kr_span text) { return PyUnicode_FromStringAndSize(text.start, (Py_ssize_t)kr_length(text)); }

/* Goes by the cell that a feed would write, so that what is shown is what a rule would get. */
static PyObject *value_of(const kr_reading *reading, kr_writer *cell)
{
    static const char terminator[] = "";
    if (reading->was_quoted || reading->kind == KR_READ_TEXT)
        return to_str(reading->text);
    if (reading->kind == KR_READ_NOTHING || reading->kind == KR_READ_UNKNOWN)
        Py_RETURN_NONE;
    cell->length = 0;
    bool is_whole = !memchr(reading->number.start, '.', kr_length(reading->number)) &&
                    kr_write_reading(cell, reading, KR_AS_INTEGER);
    if (!is_whole)
        kr_write_reading(cell, reading, KR_AS_FLOAT);
    kr_write_span(cell, (kr_span){terminator, terminator + 1});
    if (cell->out_of_memory)
        return PyErr_NoMemory();
    return is_whole ? PyLong_FromString(cell->bytes, NULL, 10)
                    : PyFloat_FromDouble(PyOS_string_to_double(cell->bytes, NULL, NULL));
}

static PyObject *name_of(const kr_reading *reading, int *place, PyObject *fields, kr_writer *name)
{
    name->length = 0;
    kr_write_span(name, reading->label);
    if (name->length == 0) {
        kr_write(name, "value");
        kr_write_integer(name, ++*place);
    }
    for (; !name->out_of_memory; kr_write(name, "'")) {
        PyObject *key = to_str((kr_span){name->bytes, name->bytes + name->length});
        if (!key || PyDict_Contains(fields, key) != 1)
            return key;
        Py_DECREF(key);
    }
    return PyErr_NoMemory();
}

/* `Knock!` and `Sorry, no sensor` are, but `ON,OFF` is two values. */
static bool is_prose(const kr_readings *readings)
{
    bool has_space = false;
    for (const kr_reading *reading = readings->items; reading < readings->items + readings->count; reading++) {
        if (kr_length(reading->label) || reading->kind != KR_READ_TEXT)
            return false;
        has_space |= memchr(reading->text.start, ' ', kr_length(reading->text)) != NULL;
    }
    return has_space || readings->count == 1;
}

static bool add_all(PyObject *fields, const kr_readings *readings)
{
    kr_writer scratch = {0};
    int place = 0;
    bool added = true;
    for (size_t index = 0; added && index < readings->count; index++) {
        PyObject *name = name_of(&readings->items[index], &place, fields, &scratch);
        PyObject *value = name ? value_of(&readings->items[index], &scratch) : NULL;
        added = value && PyDict_SetItem(fields, name, value) == 0;
        Py_XDECREF(name);
        Py_XDECREF(value);
    }
    kr_writer_free(&scratch);
    return added;
}

PyObject *kr_line_fields(PyObject *Py_UNUSED(module), PyObject *bytes)
{
    char *start;
    Py_ssize_t length;
    kr_readings readings;
    if (PyBytes_AsStringAndSize(bytes, &start, &length) != 0)
        return NULL;
    kr_span line = kr_trim((kr_span){start, start + length});
    if (!kr_is_text(line) || kr_read_line(line, false, &readings))
        return PyDict_New();
    if (is_prose(&readings))
        return Py_BuildValue("{sN}", "text", to_str(line));
    PyObject *fields = PyDict_New();
    if (fields && !add_all(fields, &readings))
        Py_CLEAR(fields);
    return fields;
}
