/* The binding: keyrig.hw._capture. Its contract is in _capture.pyi. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "merger.h"
#include "module_fields.h"

typedef struct {
    PyObject *function, *labels;
    PyObject *result; /* the readings borrow from it */
} line_hook;

typedef struct {
    PyObject_HEAD
    kr_merger merger;
    PyObject *arguments; /* tuples all the way down: names and labels are borrowed from them */
    line_hook *hooks;
} Merger;

static int to_span(PyObject *object, void *span)
{
    Py_ssize_t length = 0;
    const char *text = object == Py_None ? NULL : PyUnicode_AsUTF8AndSize(object, &length);
    *(kr_span *)span = (kr_span){text, text ? text + length : NULL};
    return text || object == Py_None;
}

static int to_stamp(PyObject *object, void *stamp_ns)
{
    *(int64_t *)stamp_ns = object == Py_None ? KR_STAMP_NOW : PyLong_AsLongLong(object);
    return !PyErr_Occurred();
}

static bool is_below(Py_ssize_t number, size_t limit)
{
    if (number < 0 || (size_t)number >= limit)
        PyErr_SetString(PyExc_IndexError, "no such input or feed, or too many of them");
    return !PyErr_Occurred();
}

/* An exception stays set until the take ends, and is raised there. */
static kr_match call_hook(void *context, kr_span line, kr_readings *readings)
{
    line_hook *self = context;
    Py_CLEAR(self->result);
    PyObject *bytes = PyErr_Occurred() ? NULL : PyBytes_FromStringAndSize(line.start, (Py_ssize_t)kr_length(line));
    if (bytes)
        self->result = PyObject_CallFunctionObjArgs(self->function, bytes, NULL);
    Py_XDECREF(bytes);
    if (!self->result)
        return KR_NOT_MATCHED;
    if (!PyTuple_Check(self->result))
        return self->result == Py_None ? KR_USE_SHAPES : self->result == Py_False ? KR_NOT_MATCHED : KR_TOO_SLOW;
    readings->count = 0;
    for (Py_ssize_t index = 0; index < PyTuple_Size(self->labels); index++) {
        kr_span label, text;
        PyObject *group = PyTuple_GetItem(self->result, index);
        if (!group || !to_span(group, &text) || !to_span(PyTuple_GetItem(self->labels, index), &label))
            return KR_NOT_MATCHED;
        if (label.start)
            kr_readings_add(readings, text.start ? kr_reading_of(label, kr_trim(text)) : (kr_reading){.label = label});
    }
    return KR_MATCHED;
}

static bool describe_field(PyObject *description, kr_field *field)
{
    Py_ssize_t position;
    int type, is_hex, takes_line, keeps;
    if (!PyArg_ParseTuple(description, "O&iO&nppp", to_span, &field->label, &type, to_span, &field->constant,
                          &position, &is_hex, &takes_line, &keeps) ||
        !is_below(type, KR_AS_STRING + 1))
        return false;
    field->type = (kr_field_type)type;
    field->position = (size_t)position;
    field->is_hex = is_hex;
    field->takes_line = takes_line;
    field->keeps = keeps;
    return true;
}

static bool describe_feed(PyObject *description, kr_feed *feed, line_hook *hook)
{
    PyObject *fields;
    long long silent_ns;
    if (!PyArg_ParseTuple(description, "O&O&O!LOO!", to_span, &feed->name, to_span, &feed->layout.event,
                          &PyTuple_Type, &fields, &silent_ns, &hook->function, &PyTuple_Type, &hook->labels) ||
        !is_below(PyTuple_Size(fields), KR_MAX_FIELDS + 1))
        return false;
    feed->silent_ns = silent_ns;
    feed->match = hook->function == Py_None ? NULL : call_hook;
    feed->context = hook;
    feed->layout.count = (size_t)PyTuple_Size(fields);
    for (size_t index = 0; index < feed->layout.count; index++)
        if (!describe_field(PyTuple_GetItem(fields, (Py_ssize_t)index), &feed->layout.fields[index]))
            return false;
    return true;
}

static bool describe(Merger *self, PyObject *inputs, PyObject *feeds)
{
    kr_merger *merger = &self->merger;
    merger->edges.input_count = (size_t)PyTuple_Size(inputs);
    for (size_t index = 0; index < merger->edges.input_count; index++)
        if (!to_span(PyTuple_GetItem(inputs, (Py_ssize_t)index), &merger->edges.names[index]))
            return false;
    for (size_t index = 0; index < merger->feed_count; index++)
        if (!describe_feed(PyTuple_GetItem(feeds, (Py_ssize_t)index), &merger->feeds[index], &self->hooks[index]))
            return false;
    return true;
}

static PyObject *merger_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *inputs, *feeds;
    long long zero_ns, slack_ns;
    if (!PyArg_ParseTuple(arguments, "O!O!LL", &PyTuple_Type, &inputs, &PyTuple_Type, &feeds, &zero_ns, &slack_ns) ||
        !is_below(PyTuple_Size(inputs), KR_MAX_INPUTS + 1))
        return NULL;
    Merger *self = (Merger *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    size_t feed_count = (size_t)PyTuple_Size(feeds);
    self->arguments = Py_NewRef(arguments);
    if (!kr_merger_init(&self->merger, feed_count, zero_ns, slack_ns))
        PyErr_SetFromErrno(PyExc_OSError);
    else if (!(self->hooks = PyMem_Calloc(feed_count + 1, sizeof(line_hook))))
        PyErr_NoMemory();
    else if (describe(self, inputs, feeds))
        return (PyObject *)self;
    Py_DECREF(self);
    return NULL;
}

static void merger_dealloc(Merger *self)
{
    PyTypeObject *type = Py_TYPE((PyObject *)self);
    for (size_t index = 0; self->hooks && index < self->merger.feed_count; index++)
        Py_XDECREF(self->hooks[index].result);
    kr_merger_free(&self->merger);
    PyMem_Free(self->hooks);
    Py_DECREF(self->arguments);
    PyObject_Free(self);
    Py_DECREF(type);
}

static PyObject *push_edge(Merger *self, PyObject *arguments)
{
    Py_ssize_t input;
    int on;
    int64_t stamp_ns = KR_STAMP_NOW;
    if (!PyArg_ParseTuple(arguments, "np|O&", &input, &on, to_stamp, &stamp_ns) ||
        !is_below(input, self->merger.edges.input_count))
        return NULL;
    kr_merger_push_edge(&self->merger, (size_t)input, on, stamp_ns);
    Py_RETURN_NONE;
}

static PyObject *watch_lines(Merger *self, PyObject *arguments)
{
    int fd;
    PyObject *pins;
    uint32_t offsets[KR_MAX_INPUTS];
    size_t count = self->merger.edges.input_count;
    if (!PyArg_ParseTuple(arguments, "iO!", &fd, &PyTuple_Type, &pins))
        return NULL;
    for (size_t input = 0; input < count; input++) {
        PyObject *pin = PyTuple_GetItem(pins, (Py_ssize_t)input);
        offsets[input] = pin ? (uint32_t)PyLong_AsUnsignedLong(pin) : 0;
        if (PyErr_Occurred())
            return NULL;
    }
    kr_gpio_watch(&self->merger.gpio, fd, offsets, count);
    kr_bell_ring(&self->merger.reader.changed);
    Py_RETURN_NONE;
}

static PyObject *hold_level(Merger *self, PyObject *arguments)
{
    Py_ssize_t input;
    int on;
    long long stamp_ns;
    if (!PyArg_ParseTuple(arguments, "npL", &input, &on, &stamp_ns) || !is_below(input, self->merger.edges.input_count))
        return NULL;
    kr_edges_hold_level(&self->merger.edges, (size_t)input, on, kr_later(stamp_ns, self->merger.horizon_ns));
    kr_bell_ring(&self->merger.bell);
    Py_RETURN_NONE;
}

static PyObject *hold_text(Merger *self, PyObject *arguments)
{
    const char *text;
    long long stamp_ns;
    if (!PyArg_ParseTuple(arguments, "sL", &text, &stamp_ns))
        return NULL;
    /* Edges first, so that on a virtual clock things keep the order that they were done in. */
    kr_edges_collect(&self->merger.edges, self->merger.horizon_ns);
    kr_edges_hold_text(&self->merger.edges, kr_span_of(text), kr_later(stamp_ns, self->merger.horizon_ns));
    kr_bell_ring(&self->merger.bell);
    Py_RETURN_NONE;
}

static PyObject *take(Merger *self, PyObject *now)
{
    kr_merger *merger = &self->merger;
    int64_t now_ns;
    if (!to_stamp(now, &now_ns))
        return NULL;
    kr_merger_take(merger, now_ns);
    if (PyErr_Occurred())
        return NULL;
    if (merger->writer.out_of_memory || merger->edges.out_of_memory)
        return PyErr_NoMemory();
    PyObject *taken = Py_BuildValue(
        "y#LLNN", merger->writer.length ? merger->writer.bytes : "", (Py_ssize_t)merger->writer.length,
        (long long)merger->horizon_ns, (long long)merger->next_ns, PyBool_FromLong(merger->edges.needs_levels),
        PyBool_FromLong(merger->edges.chip_gone));
    merger->writer.length = 0;
    merger->edges.needs_levels = merger->edges.chip_gone = false;
    return taken;
}

static PyObject *restart(Merger *self, PyObject *Py_UNUSED(nothing))
{
    kr_merger_restart(&self->merger);
    return PyLong_FromLongLong(self->merger.writer.zero_ns);
}

static PyObject *attach_port(Merger *self, PyObject *arguments)
{
    Py_ssize_t feed;
    int fd;
    unsigned baud;
    if (!PyArg_ParseTuple(arguments, "niI", &feed, &fd, &baud) || !is_below(feed, self->merger.feed_count))
        return NULL;
    kr_port_attach(&self->merger.ports[feed], fd, baud);
    kr_bell_ring(&self->merger.reader.changed);
    kr_bell_ring(&self->merger.bell);
    return PyLong_FromLong(self->merger.ports[feed].hung_up.fds[0]);
}

static PyObject *report_down(Merger *self, PyObject *arguments)
{
    Py_ssize_t feed, length;
    const char *reason;
    if (!PyArg_ParseTuple(arguments, "ns#", &feed, &reason, &length) || !is_below(feed, self->merger.feed_count))
        return NULL;
    kr_port_report_down(&self->merger.ports[feed], reason, (size_t)length);
    kr_bell_ring(&self->merger.bell);
    Py_RETURN_NONE;
}

static PyObject *edge_counts(Merger *self, PyObject *Py_UNUSED(nothing))
{
    const kr_edges *edges = &self->merger.edges;
    return Py_BuildValue("LLLL", (long long)kr_ring_offered(&edges->ring), (long long)edges->delivered,
                         (long long)edges->lost, (long long)edges->late);
}

static PyObject *feed_status(Merger *self, PyObject *arguments)
{
    Py_ssize_t index;
    if (!PyArg_ParseTuple(arguments, "n", &index) || !is_below(index, self->merger.feed_count))
        return NULL;
    const kr_feed *feed = &self->merger.feeds[index];
    kr_port *port = &self->merger.ports[index];
    const kr_reason *reason = feed->state == KR_FEED_DOWN ? &feed->down_reason : &feed->loss_reason;
    return Py_BuildValue("iy#NLLLL", (int)feed->state, reason->text, (Py_ssize_t)reason->length,
                         PyBool_FromLong(atomic_load(&port->unfinished)), (long long)kr_ring_offered(&port->ring),
                         (long long)feed->delivered, (long long)feed->skipped, (long long)feed->lost);
}

static PyObject *fileno_of(Merger *self, PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLong(self->merger.bell.fds[0]);
}

static PyObject *wake(Merger *self, PyObject *Py_UNUSED(nothing))
{
    kr_bell_ring(&self->merger.bell);
    Py_RETURN_NONE;
}

static PyObject *stop(Merger *self, PyObject *Py_UNUSED(nothing))
{
    kr_merger_stop(&self->merger);
    Py_RETURN_NONE;
}

static PyObject *now_ns(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    return PyLong_FromLongLong(kr_now_ns());
}

#define METHOD(name, function, flags) {name, (PyCFunction)function, flags, NULL}

static PyMethodDef merger_methods[] = {
    METHOD("push_edge", push_edge, METH_VARARGS),
    METHOD("watch_lines", watch_lines, METH_VARARGS),
    METHOD("hold_level", hold_level, METH_VARARGS),
    METHOD("hold_text", hold_text, METH_VARARGS),
    METHOD("take", take, METH_O),
    METHOD("restart", restart, METH_NOARGS),
    METHOD("attach_port", attach_port, METH_VARARGS),
    METHOD("report_down", report_down, METH_VARARGS),
    METHOD("edge_counts", edge_counts, METH_NOARGS),
    METHOD("feed_status", feed_status, METH_VARARGS),
    METHOD("fileno", fileno_of, METH_NOARGS),
    METHOD("wake", wake, METH_NOARGS),
    METHOD("stop", stop, METH_NOARGS),
    {0},
};

static PyType_Slot merger_slots[] = {
    {Py_tp_new, merger_new},
    {Py_tp_dealloc, merger_dealloc},
    {Py_tp_methods, merger_methods},
    {0},
};

static PyType_Spec merger_spec = {"keyrig.hw._capture.Merger", sizeof(Merger), 0, Py_TPFLAGS_DEFAULT, merger_slots};

static PyMethodDef functions[] = {
    METHOD("now_ns", now_ns, METH_NOARGS),
    METHOD("line_fields", kr_line_fields, METH_O),
    {0},
};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "keyrig.hw._capture", .m_methods = functions};

PyMODINIT_FUNC PyInit__capture(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *type = module ? PyType_FromSpec(&merger_spec) : NULL;
    if (!type || PyModule_AddObjectRef(module, "Merger", type) != 0)
        Py_CLEAR(module);
    Py_XDECREF(type);
    return module;
}
