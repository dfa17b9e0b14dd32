/* An exception from a hook stays set until the take ends, and is raised there. No hook is called meanwhile. */
#include "module_feed.h"

int kr_to_span(PyObject *object, void *span)
{
    Py_ssize_t length = 0;
    const char *text = object == Py_None ? NULL : PyUnicode_AsUTF8AndSize(object, &length);
    *(kr_span *)span = (kr_span){text, text ? text + length : NULL};
    return text || object == Py_None;
}

static PyObject *to_bytes(kr_span span) { return PyBytes_FromStringAndSize(span.start, (Py_ssize_t)kr_length(span)); }

static PyObject *call_with(PyObject *function, kr_span text)
{
    PyObject *bytes = PyErr_Occurred() ? NULL : to_bytes(text);
    PyObject *result = bytes ? PyObject_CallFunctionObjArgs(function, bytes, NULL) : NULL;
    Py_XDECREF(bytes);
    return result;
}

static PyObject *look_up(const kr_feed_binding *self, kr_span text)
{
    PyObject *key = to_bytes(text), *found = key ? PyDict_GetItemWithError(self->known, key) : NULL;
    Py_XDECREF(key);
    return found;
}

static bool find_part(const kr_shape *shape, PyObject *start, PyObject *end, kr_span *part)
{
    size_t from = start ? PyLong_AsSize_t(start) : SIZE_MAX, to = end ? PyLong_AsSize_t(end) : from + 1;
    if (from > to || to > shape->length) {
        PyErr_SetString(PyExc_ValueError, "a place that is not in the line's shape");
        return false;
    }
    *part = kr_shape_part(shape, from, to);
    return true;
}

/* Where numbers are part of a label, as in `PM 2.5: 11`, they are part of the key. */
static PyObject *look_up_with_numbers(const kr_feed_binding *self, PyObject *offsets)
{
    char key[3 * KR_MAX_LINE_BYTES], *end = key + self->shape.length;
    memcpy(key, self->shape.text, self->shape.length);
    for (Py_ssize_t index = 0; index < PyList_Size(offsets); index++) {
        kr_span number;
        if (!find_part(&self->shape, PyList_GetItem(offsets, index), NULL, &number) ||
            kr_length(number) >= (size_t)(key + sizeof key - end))
            return NULL;
        *end++ = '\n';
        memcpy(end, number.start, kr_length(number));
        end += kr_length(number);
    }
    return look_up(self, (kr_span){key, end});
}

static PyObject *find_meaning(kr_feed_binding *self, kr_span line)
{
    kr_shape_of(line, self->style, &self->shape);
    PyObject *found = look_up(self, (kr_span){self->shape.text, self->shape.text + self->shape.length});
    if (found && PyList_CheckExact(found))
        found = look_up_with_numbers(self, found);
    return found ? Py_NewRef(found) : call_with(self->learn, line);
}

static bool take_places(const kr_feed_binding *self, PyObject *places, kr_reading *reading)
{
    reading->given = 0;
    for (size_t field = 0; field < self->layout->count; field++) {
        PyObject *place = PyTuple_GetItem(places, (Py_ssize_t)field);
        kr_span *value = &reading->values[field];
        if (!place)
            return false;
        if (place == Py_False)
            continue;
        reading->given |= UINT64_C(1) << field;
        if (!(PyTuple_CheckExact(place)
                  ? find_part(&self->shape, PyTuple_GetItem(place, 0), PyTuple_GetItem(place, 1), value)
                  : kr_to_span(place, value)))
            return false;
    }
    return true;
}

static bool take_meaning(const kr_feed_binding *self, kr_meaning *meaning)
{
    PyObject *found = self->meaning;
    if (PyTuple_Size(found) != 3) {
        PyErr_SetString(PyExc_TypeError, "a meaning is a tuple of three");
        return false;
    }
    PyObject *second = PyTuple_GetItem(found, 1), *third = PyTuple_GetItem(found, 2);
    meaning->kind = (kr_line_kind)PyLong_AsLong(PyTuple_GetItem(found, 0));
    if (meaning->kind != KR_READING)
        return kr_to_span(second, &meaning->reason) && kr_to_span(third, &meaning->remedy);
    meaning->reading.measured = PyLong_AsUnsignedLongLong(third);
    return take_places(self, second, &meaning->reading);
}

static bool take_groups(const kr_feed_binding *self, kr_meaning *meaning)
{
    kr_reading *reading = &meaning->reading;
    meaning->kind = KR_READING;
    reading->given = 0;
    reading->measured = self->measured_by_pattern;
    for (size_t field = 0; field < self->layout->count; field++) {
        if (self->layout->fields[field].constant.start)
            continue;
        PyObject *number = PyTuple_GetItem(self->groups, (Py_ssize_t)field);
        PyObject *group = number ? PyTuple_GetItem(self->meaning, PyLong_AsSsize_t(number)) : NULL;
        kr_span text;
        if (!group || !kr_to_span(group, &text))
            return false;
        reading->given |= (uint64_t)(group != Py_None) << field;
        text = kr_trim(text);
        reading->values[field] = kr_length(text) ? text : (kr_span){0};
    }
    return true;
}

static bool read_by_pattern_or_shape(kr_feed_binding *self, kr_span line, kr_meaning *meaning)
{
    if (self->match != Py_None) {
        if (!(self->meaning = call_with(self->match, line)))
            return false;
        if (self->meaning == Py_True) {
            *meaning = (kr_meaning){.kind = KR_FAILURE, .reason = kr_span_of("the pattern is too slow, so simplify it")};
            return true;
        }
        if (self->meaning != Py_False)
            return take_groups(self, meaning);
        Py_CLEAR(self->meaning);
    }
    return (self->meaning = find_meaning(self, kr_trim(line))) && take_meaning(self, meaning);
}

static void read_line(void *context, kr_span line, kr_meaning *meaning)
{
    kr_feed_binding *self = context;
    Py_CLEAR(self->meaning);
    if (PyErr_Occurred() || !read_by_pattern_or_shape(self, line, meaning))
        *meaning = (kr_meaning){.kind = KR_FAILURE, .reason = kr_span_of("reading was interrupted")};
}

static bool is_unit(void *context, kr_span text)
{
    PyObject *answer = call_with(((kr_feed_binding *)context)->is_unit, text);
    bool is_true = answer == Py_True;
    Py_XDECREF(answer);
    return is_true;
}

static void opened(void *context)
{
    if (!PyErr_Occurred())
        Py_DecRef(PyObject_CallNoArgs(((kr_feed_binding *)context)->opened));
}

static void withheld(void *context, uint64_t fields)
{
    if (!PyErr_Occurred())
        Py_DecRef(PyObject_CallFunction(((kr_feed_binding *)context)->withheld, "K", (unsigned long long)fields));
}

static void observe(void *context, kr_span line, kr_line_kind outcome, kr_span detail)
{
    if (!PyErr_Occurred())
        Py_DecRef(PyObject_CallFunction(((kr_feed_binding *)context)->observe, "y#iy#", line.start,
                                        (Py_ssize_t)kr_length(line), (int)outcome, detail.start,
                                        (Py_ssize_t)kr_length(detail)));
}

static bool describe_field(PyObject *description, kr_field *field)
{
    int type, is_hex, takes_line;
    if (!PyArg_ParseTuple(description, "O&iO&pp", kr_to_span, &field->name, &type, kr_to_span, &field->constant,
                          &is_hex, &takes_line))
        return false;
    field->type = (kr_field_type)(type & KR_AS_STRING);
    field->is_hex = is_hex;
    field->takes_line = takes_line;
    return true;
}

bool kr_bind_feed(PyObject *description, kr_feed *feed, kr_feed_binding *self)
{
    kr_layout *layout = &feed->layout;
    PyObject *fields;
    long long silent_ns;
    unsigned long long measured;
    int comma, keep_is_stated, retracts;
    if (!PyArg_ParseTuple(description, "O&O&O!Lipp(OO!K)(O!OOOOO)", kr_to_span, &feed->name, kr_to_span,
                          &layout->event, &PyTuple_Type, &fields, &silent_ns, &comma, &keep_is_stated, &retracts,
                          &self->match, &PyTuple_Type, &self->groups, &measured, &PyDict_Type, &self->known,
                          &self->learn, &self->is_unit, &self->opened, &self->withheld, &self->observe))
        return false;
    if (PyTuple_Size(fields) > KR_MAX_FIELDS) {
        PyErr_SetString(PyExc_ValueError, "too many fields");
        return false;
    }
    layout->silent_ns = silent_ns;
    feed->retracts = retracts;
    feed->hooks = (kr_feed_hooks){read_line, opened, withheld, self->observe == Py_None ? NULL : observe};
    layout->comma = self->style.comma = (kr_comma)comma;
    layout->keep_is_stated = keep_is_stated;
    layout->is_unit = is_unit;
    layout->context = self;
    layout->count = (size_t)PyTuple_Size(fields);
    self->layout = layout;
    self->measured_by_pattern = measured;
    for (size_t index = 0; index < layout->count; index++) {
        if (!describe_field(PyTuple_GetItem(fields, (Py_ssize_t)index), &layout->fields[index]))
            return false;
        self->style.is_hex |= layout->fields[index].is_hex;
    }
    return true;
}

PyObject *kr_split_line(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    const char *start;
    Py_ssize_t length;
    int comma, is_hex;
    if (!PyArg_ParseTuple(arguments, "y#ip", &start, &length, &comma, &is_hex))
        return NULL;
    kr_span line = {start, start + length};
    if (length > KR_MAX_LINE_BYTES || !kr_is_text(line))
        return PyErr_Format(PyExc_ValueError, "not a line of text");
    kr_shape shape;
    kr_shape_of(kr_trim(line), (kr_number_style){(kr_comma)comma, is_hex}, &shape);
    PyObject *parts = Py_BuildValue("[y#]", shape.text, (Py_ssize_t)shape.length);
    for (size_t at = 0; parts && at < shape.length; at++)
        if (shape.text[at] == '\0') {
            PyObject *number = to_bytes(kr_shape_part(&shape, at, at + 1));
            if (!number || PyList_Append(parts, number) != 0)
                Py_CLEAR(parts);
            Py_XDECREF(number);
        }
    return parts;
}
