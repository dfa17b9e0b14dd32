/* Reads the structs of plan.py, by the names of their classes and attributes. */
#include "binding.h"

#define COUNT_OF(array) (int)(sizeof(array) / sizeof *(array))

/* In the order of kr_operator and kr_term. */
static const char *const OPERATORS[] = {"Template", "Wait", "At", "Within", "Not", "All", "And", "Or", "Xor", "FollowedBy"};
static const char *const TERMS[] = {"Compare", "Held", "Ask", "Negation", "AllOf", "AnyOf"};

static int class_among(PyObject *object, const char *const *names, int count)
{
    PyObject *name = PyType_GetName(Py_TYPE(object));
    int found = count - 1;
    while (name && found >= 0 && PyUnicode_CompareWithASCIIString(name, names[found]) != 0)
        found--;
    if (name && found < 0)
        PyErr_Format(PyExc_TypeError, "%R does not belong here", object);
    Py_XDECREF(name);
    return name ? found : -1;
}

/* These three do nothing once an error is set, so that a run of them needs one check at its end.
 * The structs are frozen and the caller holds the outermost, so what is in them can be borrowed. */

static PyObject *part(PyObject *object, const char *name)
{
    PyObject *found = PyErr_Occurred() ? NULL : PyObject_GetAttrString(object, name);
    Py_XDECREF(found);
    return found;
}

static int64_t ranged(PyObject *object, int64_t low, int64_t high)
{
    int64_t value = PyErr_Occurred() ? low : PyLong_AsLongLong(object);
    if (!PyErr_Occurred() && (value < low || value > high))
        PyErr_Format(PyExc_ValueError, "%R is out of range in a plan", object);
    return PyErr_Occurred() ? low : value;
}

static PyObject *item(PyObject *sequence, Py_ssize_t at)
{
    if (PyErr_Occurred())
        return NULL;
    if (PyList_Check(sequence))
        return at < PyList_Size(sequence) ? PyList_GetItem(sequence, at) : NULL;
    return at < PyTuple_Size(sequence) ? PyTuple_GetItem(sequence, at) : NULL;
}

#define EACH_ITEM(each, sequence)                                                                  \
    for (struct { PyObject *all, *one; Py_ssize_t at; } each = {sequence, NULL, 0};                \
         (each.one = item(each.all, each.at)); each.at++)

static int64_t number(PyObject *object, const char *name, int64_t low, int64_t high)
{
    return ranged(part(object, name), low, high);
}

static kr_test read_test(PyObject *test, int64_t fields)
{
    return (kr_test){
        .field = (uint8_t)number(test, "field", 0, fields - 1),
        .op = (uint8_t)number(test, "op", KR_EQ, KR_NOT_NULL),
    };
}

/* The `value` of each of these tests or comparisons. */
static kr_event *read_values_of(PyObject *holders)
{
    PyObject *values = PyErr_Occurred() ? NULL : PyList_New(0);
    EACH_ITEM(holder, holders)
        append_new(values, Py_XNewRef(part(holder.one, "value")));
    kr_event *constants = PyErr_Occurred() ? NULL : read_constants(values);
    Py_XDECREF(values);
    return constants;
}

static void read_template(const Core *core, PyObject *node, size_t slots, kr_pattern *pattern)
{
    pattern->type = (uint32_t)number(node, "type", 0, (int64_t)core->engine.types.count - 1);
    pattern->slot = (int)number(node, "slot", -1, (int64_t)slots - 1);
    pattern->mode = (kr_mode)number(node, "mode", KR_NORMAL, KR_COMPLETED);
    EACH_ITEM(each, part(node, "tests")) {
        kr_test test = read_test(each.one, core->engine.types.items[pattern->type].count);
        if (test.op < KR_IS_NULL)
            test.value = kr_integer(number(each.one, "value", 0, INT32_MAX - 1));
        KR_APPEND(pattern->tests, test);
    }
}

kr_pattern *read_pattern(Core *core, PyObject *node, size_t slots, int depth)
{
    int operator = node ? class_among(node, OPERATORS, COUNT_OF(OPERATORS)) : -1;
    if (operator < 0 || !(depth < KR_MAX_PATTERN_DEPTH || fail(PyExc_ValueError, "the event expression nests too deeply")))
        return NULL;
    kr_pattern *pattern = kr_new(sizeof *pattern);
    pattern->operator = (kr_operator)operator;
    pattern->late = operator <= KR_WITHIN ? (int)number(node, "late", KR_NO_LABEL, INT32_MAX) : KR_NO_LABEL;
    if (operator == KR_TEMPLATE)
        read_template(core, node, slots, pattern);
    if (operator == KR_WAIT || operator == KR_WITHIN)
        pattern->value = (size_t)number(node, "value", 0, INT32_MAX - 1);
    if (operator == KR_WITHIN || operator == KR_NOT)
        pattern->label = (int)number(node, "label", KR_NO_LABEL, INT32_MAX);
    if (operator >= KR_WITHIN)
        pattern->left = read_pattern(core, part(node, operator >= KR_AND ? "left" : "operand"), slots, depth + 1);
    if (operator >= KR_AND)
        pattern->right = read_pattern(core, part(node, "right"), slots, depth + 1);
    if (PyErr_Occurred()) {
        kr_pattern_free(pattern);
        return NULL;
    }
    if (!(pattern = kr_pattern_finish(&core->engine, pattern)))
        fail(PyExc_ValueError, "this `all` would repeat for ever without waiting for anything");
    return pattern;
}

static kr_window *hold_window(const Core *core, PyObject *object)
{
    kr_window *window = PyErr_Occurred() ? NULL : unwrap(object, WindowType, core);
    if (window)
        kr_part_hold(&window->part);
    return window;
}

static kr_input *read_input(const Core *core, PyObject *object)
{
    int64_t type = ranged(object, 0, (int64_t)core->engine.types.count - 1);
    kr_input *input = PyErr_Occurred() ? NULL : core->engine.types.items[type].input;
    if (!input && !PyErr_Occurred())
        fail(PyExc_ValueError, "that event type is not an input");
    return input;
}

static void read_comparison(const Core *core, PyObject *node, kr_condition *condition)
{
    if (!(condition->window = hold_window(core, part(node, "window"))))
        return;
    condition->aggregate = (size_t)number(node, "aggregate", 0, (int64_t)condition->window->spec.layout.aggregates.count - 1);
    condition->op = (kr_op)number(node, "op", KR_EQ, KR_NOT_NULL);
    condition->ieee = number(node, "ieee", 0, 1);
    PyObject *alone = PyTuple_Pack(1, node);
    condition->constant = read_values_of(alone);
    Py_XDECREF(alone);
}

static void read_operand(Core *core, PyObject *node, kr_condition *condition, int depth)
{
    kr_condition operand = {0};
    read_condition(core, node, &operand, depth + 1);
    KR_APPEND(condition->operands, operand);
}

bool read_condition(Core *core, PyObject *node, kr_condition *condition, int depth)
{
    int term = node ? class_among(node, TERMS, COUNT_OF(TERMS)) : -1;
    if (term < 0 || !(depth < KR_MAX_CONDITION_DEPTH || fail(PyExc_ValueError, "the condition nests too deeply")))
        return false;
    if (term >= KR_ALL_OF && item(part(node, "operands"), 0) && !item(part(node, "operands"), 1))
        return read_condition(core, item(part(node, "operands"), 0), condition, depth + 1);
    condition->term = (kr_term)term;
    if (term == KR_COMPARE) {
        read_comparison(core, node, condition);
    } else if (term == KR_HELD) {
        condition->input = read_input(core, part(node, "input"));
    } else if (term == KR_ASK) {
        condition->ask = kr_host_hold(part(node, "function"));
        EACH_ITEM(each, part(node, "windows")) {
            kr_condition named = {.term = KR_COMPARE, .window = hold_window(core, each.one)};
            KR_APPEND(condition->operands, named);
        }
        EACH_ITEM(each, part(node, "inputs")) {
            kr_condition named = {.term = KR_HELD, .input = read_input(core, each.one)};
            KR_APPEND(condition->operands, named);
        }
    } else if (term == KR_NEGATION) {
        read_operand(core, part(node, "operand"), condition, depth);
    } else {
        EACH_ITEM(each, part(node, "operands"))
            read_operand(core, each.one, condition, depth);
    }
    return !PyErr_Occurred();
}

static void read_field_list(PyObject *positions, kr_field_list *list)
{
    EACH_ITEM(each, positions)
        if (list->count < KR_MAX_FIELDS || fail(PyExc_ValueError, "a key has too many fields"))
            list->fields[list->count++] = (uint8_t)ranged(each.one, 0, KR_MAX_FIELDS - 1);
}

bool read_window_spec(PyObject *object, kr_window_spec *spec)
{
    spec->within_ns = number(object, "within_ns", 0, INT64_MAX);
    int64_t retain = number(object, "retain", 0, INT64_MAX);
    spec->retain = retain > KR_MAX_ROWS ? KR_MAX_ROWS + 1 : (size_t)retain;
    spec->running = number(object, "running", 0, 1);
    spec->removable = number(object, "removable", 0, 1);
    spec->manual = number(object, "manual", 0, 1);
    spec->survives_loss = number(object, "survives_loss", 0, 1);
    spec->forgets_fields = number(object, "forgets_fields", 0, 1);
    read_field_list(part(object, "partition"), &spec->partition);
    read_field_list(part(object, "group"), &spec->group);
    EACH_ITEM(each, part(object, "aggregates")) {
        kr_aggregate aggregate = {.function = (kr_function)number(each.one, "function", KR_COUNT, KR_LAST)};
        aggregate.field = (int)number(each.one, "field", aggregate.function <= KR_DISTINCT ? -1 : 0, KR_MAX_FIELDS - 1);
        KR_APPEND(spec->layout.aggregates, aggregate);
    }
    spec->constants = read_values_of(part(object, "where"));
    EACH_ITEM(each, part(object, "where")) {
        kr_test test = read_test(each.one, KR_MAX_FIELDS);
        test.value = spec->constants->values[each.at];
        KR_APPEND(spec->where, test);
    }
    if (!PyErr_Occurred() && spec->running && (spec->within_ns || spec->retain || spec->removable))
        fail(PyExc_ValueError, "nothing can leave a running window");
    return !PyErr_Occurred();
}

bool read_check_spec(Core *core, PyObject *object, kr_checking *given)
{
    given->consume = number(object, "consume", 0, 1);
    given->every_change = number(object, "every_change", 0, 1);
    EACH_ITEM(each, part(object, "evidence")) {
        kr_window *window = hold_window(core, each.one);
        if (window)
            KR_APPEND(given->evidence, window);
    }
    read_condition(core, part(object, "condition"), &given->condition, 0);
    given->has_veto = part(object, "veto") != Py_None;
    return given->has_veto ? read_condition(core, part(object, "veto"), &given->veto, 0) : !PyErr_Occurred();
}

bool read_observer_tests(const Core *core, PyObject *tests, kr_observing *given)
{
    given->constants = read_values_of(tests);
    EACH_ITEM(each, tests) {
        kr_test test = read_test(each.one, core->engine.types.items[given->type].count);
        test.value = given->constants->values[each.at];
        KR_APPEND(given->tests, test);
    }
    return !PyErr_Occurred();
}
