/* The binding. Its contract is in _lines.pyi. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <errno.h>
#include <string.h>

#include "ahead.h"

/* Taking the GIL back can cost milliseconds, which a few live lines should not pay. */
#define WORTH_RELEASING_BYTES 4096
#define SHOWN_LINE_BYTES 4096

typedef struct {
    PyObject_HEAD
    kr_parser parser;
    kr_block *block;
    bool busy;
} Lines;

static PyObject *fault_type;

static bool add_name(kr_names *names, PyObject *item)
{
    static const char letters[] = "-bifso"; /* in the order of kr_kind */
    const char *text, *kinds;
    Py_ssize_t length, count;
    unsigned type;
    unsigned long long nullable;
    int any_case, is_input;
    if (!PyArg_ParseTuple(item, "s#pIps#K", &text, &length, &any_case, &type, &is_input, &kinds, &count,
                          &nullable))
        return false;
    if (count > KR_MAX_FIELDS || strspn(kinds, letters + 1) != (size_t)count || (is_input && count)) {
        PyErr_Format(PyExc_ValueError, "%s cannot have the fields '%s'", text, kinds);
        return false;
    }
    kr_shape shape = {
        .type = type, .field_count = (uint8_t)count, .is_input = is_input, .nullable = nullable};
    for (Py_ssize_t field = 0; field < count; field++)
        shape.kinds[field] = (uint8_t)(strchr(letters, kinds[field]) - letters);
    return kr_names_add(names, (kr_span){text, text + length}, any_case, &shape) || PyErr_NoMemory();
}

static PyObject *lines_new(PyTypeObject *type, PyObject *arguments, PyObject *Py_UNUSED(keywords))
{
    PyObject *names;
    const char *separator;
    unsigned long long line_number;
    long long start_ns, until_ns;
    int recorded;
    if (!PyArg_ParseTuple(arguments, "O!sKLLp", &PyList_Type, &names, &separator, &line_number, &start_ns,
                          &until_ns, &recorded))
        return NULL;
    if (!strchr(",;\t|", *separator) || start_ns < 0 || start_ns > KR_MAX_TIME_NS)
        return PyErr_Format(PyExc_ValueError, "no such separator or start time");
    Lines *self = (Lines *)PyType_GenericAlloc(type, 0);
    if (!self)
        return NULL;
    Py_ssize_t count = PyList_Size(names);
    kr_parser_init(&self->parser, *separator, line_number, start_ns, until_ns);
    self->parser.recorded = recorded;
    bool ok = ((self->block = kr_block_new()) && kr_names_init(&self->parser.names, (size_t)count)) ||
              PyErr_NoMemory();
    for (Py_ssize_t at = 0; ok && at < count; at++)
        ok = add_name(&self->parser.names, PyList_GetItem(names, at));
    if (!ok)
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void lines_free(Lines *self)
{
    PyObject *type = (PyObject *)Py_TYPE((PyObject *)self);
    kr_names_free(&self->parser.names);
    kr_block_free(self->block);
    PyObject_Free(self);
    Py_DECREF(type);
}

static void raise_fault(const kr_block *block, const char *cause, const kr_spot *spot, PyObject *detail)
{
    const char *end = spot->line, *limit = block->text + block->size;
    while (end < limit && end - spot->line < SHOWN_LINE_BYTES && !kr_is_newline(*end))
        end++;
    PyObject *facts = Py_BuildValue("sKy#y#iiO", cause, (unsigned long long)spot->line_number, spot->line,
                                    (Py_ssize_t)(end - spot->line), spot->cell.start,
                                    (Py_ssize_t)kr_length(spot->cell), spot->type, spot->field, detail);
    if (facts)
        PyErr_SetObject(fault_type, facts);
    Py_XDECREF(facts);
}

static bool offer(const kr_block *block, size_t count, PyObject *judge)
{
    static kr_batch spent;
    if (!count)
        return true;
    kr_batch batch = {block->records, count};
    PyObject *capsule = PyCapsule_New(&batch, KR_BATCH_CAPSULE, NULL);
    if (!capsule)
        return false;
    PyObject *result = PyObject_CallFunctionObjArgs(judge, capsule, NULL);
    PyCapsule_SetPointer(capsule, &spent); /* in case it was kept */
    Py_DECREF(capsule);
    Py_XDECREF(result);
    return result;
}

/* Makes the block's objects, offers its records and raises its fault. `*refused` is an object not made. */
static bool judge_block(kr_block *block, PyObject *judge, PyObject *make, const kr_object **refused)
{
    size_t made = 0;
    for (; made < block->object_count; made++) {
        const kr_spot *spot = &block->objects[made].spot;
        if (!(block->objects[made].value->object =
                  PyObject_CallFunction(make, "iis#", spot->type, spot->field, spot->cell.start,
                                        (Py_ssize_t)kr_length(spot->cell))))
            break;
    }
    *refused = made < block->object_count ? &block->objects[made] : NULL;
    bool ok = !*refused || PyErr_ExceptionMatches(PyExc_ValueError);
    if (ok) {
        PyObject *type, *error, *traceback;
        PyErr_Fetch(&type, &error, &traceback);
        ok = offer(block, *refused ? (*refused)->record : block->record_count, judge);
        if (ok && *refused)
            raise_fault(block, "object", &(*refused)->spot, error ? error : Py_None);
        else if (ok && block->fault)
            raise_fault(block, block->fault, &block->fault_spot, Py_None);
        ok = ok && !*refused && !block->fault;
        Py_XDECREF(type);
        Py_XDECREF(error);
        Py_XDECREF(traceback);
    }
    while (made)
        Py_DECREF((PyObject *)block->objects[--made].value->object);
    return ok && PyErr_CheckSignals() == 0;
}

static bool is_free(const Lines *self)
{
    return !self->busy || PyErr_Format(PyExc_RuntimeError, "the reader is in the middle of a batch");
}

static PyObject *lines_push(Lines *self, PyObject *arguments)
{
    Py_buffer data;
    PyObject *judge, *make;
    if (!is_free(self) || !PyArg_ParseTuple(arguments, "y*OO", &data, &judge, &make))
        return NULL;
    kr_block *block = self->block;
    bool ok = kr_block_append(block, data.buf, (size_t)data.len) || PyErr_NoMemory();
    PyBuffer_Release(&data);
    self->busy = true;
    for (bool more = ok; more; more = ok && block->parsed < block->complete) {
        PyThreadState *thread =
            block->complete - block->parsed >= WORTH_RELEASING_BYTES ? PyEval_SaveThread() : NULL;
        kr_parse(&self->parser, block);
        if (thread)
            PyEval_RestoreThread(thread);
        const kr_object *refused;
        ok = judge_block(block, judge, make, &refused);
        if (refused)
            kr_parser_refuse(&self->parser, block, refused);
    }
    self->busy = false;
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *lines_pull(Lines *self, PyObject *arguments)
{
    int descriptor, error;
    PyObject *judge, *make;
    if (!is_free(self) || !PyArg_ParseTuple(arguments, "iOO", &descriptor, &judge, &make))
        return NULL;
    kr_ahead *ahead = kr_ahead_start(&self->parser, self->block, descriptor);
    if (!ahead)
        Py_RETURN_FALSE;
    self->busy = true;
    bool ok = true;
    for (kr_block *block; ok;) {
        const kr_object *refused;
        Py_BEGIN_ALLOW_THREADS
        block = kr_ahead_next(ahead);
        Py_END_ALLOW_THREADS
        if (!block)
            break;
        ok = judge_block(block, judge, make, &refused);
    }
    error = kr_ahead_stop(ahead);
    self->busy = false;
    if (ok && error) {
        errno = error;
        return PyErr_SetFromErrno(PyExc_OSError);
    }
    return ok ? Py_NewRef(Py_True) : NULL;
}

static PyObject *lines_progress(Lines *self, PyObject *Py_UNUSED(nothing))
{
    if (!is_free(self))
        return NULL;
    const kr_parser *parser = &self->parser;
    return Py_BuildValue("LLNN", (long long)parser->last_ns, (long long)parser->last_type,
                         PyBool_FromLong(parser->ended),
                         PyBool_FromLong(self->block->size > self->block->complete));
}

static PyMethodDef methods[] = {
    {"push", (PyCFunction)lines_push, METH_VARARGS, NULL},
    {"pull", (PyCFunction)lines_pull, METH_VARARGS, NULL},
    {"progress", (PyCFunction)lines_progress, METH_NOARGS, NULL},
    {NULL, NULL, 0, NULL},
};
static PyType_Slot slots[] = {
    {Py_tp_new, lines_new}, {Py_tp_dealloc, lines_free}, {Py_tp_methods, methods}, {0, NULL}};
static PyType_Spec lines_spec = {"keyrig.rules._lines.Lines", sizeof(Lines), 0, Py_TPFLAGS_DEFAULT, slots};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "keyrig.rules._lines", .m_size = -1};

PyMODINIT_FUNC PyInit__lines(void)
{
    PyObject *module = PyModule_Create(&definition);
    PyObject *lines = module ? PyType_FromSpec(&lines_spec) : NULL;
    fault_type = lines ? PyErr_NewException("keyrig.rules._lines.Fault", NULL, NULL) : NULL;
    if (!fault_type || PyModule_AddObjectRef(module, "Lines", lines) < 0 ||
        PyModule_AddObjectRef(module, "Fault", fault_type) < 0 ||
        PyModule_AddIntConstant(module, "MAX_LINE_BYTES", KR_MAX_LINE_BYTES) < 0)
        Py_CLEAR(module);
    Py_XDECREF(lines);
    return module;
}
