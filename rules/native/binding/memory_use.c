/* Core.held: what some owners keep in the core, counted alike on every machine. */
#include "binding.h"

#include "branch.h"
#include "context.h"
#include "dispatch.h"
#include "window.h"

#define PIECE_BYTES 150 /* a branch, a subscription or a queued message */
#define LISTENER_BYTES 250
#define VALUE_BYTES 16

typedef struct {
    PyObject *tags, *objects;
    long long bytes;
    bool failed;
} Scales;

static void add_object(Scales *scales, void *object)
{
    scales->failed = scales->failed || (object && PyList_Append(scales->objects, object) < 0);
}

/* Those who hold an event share its size. */
static void add_event(Scales *scales, const kr_event *event)
{
    for (size_t i = 0; event && i < event->count; i++) {
        const kr_value *value = &event->values[i];
        scales->bytes += (VALUE_BYTES + (value->kind == KR_TEXT ? value->length : 0)) / event->references;
        if (value->kind == KR_OBJECT)
            add_object(scales, value->object);
    }
}

static void add_waiting(const kr_branch *branch, void *scales)
{
    const kr_bindings *bound = branch->bound;
    for (size_t slot = 0; bound && slot < bound->slots; slot++)
        add_event(scales, bound->events[slot]);
    if (branch->pattern->operator == KR_TEMPLATE)
        add_event(scales, branch->template.late_values);
}

static bool is_measured(Scales *scales, const kr_owner *owner)
{
    int found = owner->tag && !scales->failed ? PySequence_Contains(scales->tags, owner->tag) : 0;
    scales->failed |= found < 0;
    return found > 0;
}

/* What an ended owner left in a queue counts against whoever is measured, or nobody would answer for it. */
static void add_queued(const kr_owner *sender, const kr_event *event, void *action, void *argument)
{
    Scales *scales = argument;
    if (!sender || (sender->alive && !is_measured(scales, sender)))
        return;
    scales->bytes += PIECE_BYTES;
    add_event(scales, event);
    add_object(scales, action);
}

static void add_owner(Scales *scales, kr_owner *owner)
{
    scales->bytes += (long long)PIECE_BYTES * owner->branches;
    KR_EACH(link, &owner->holds)
        scales->bytes += PIECE_BYTES + kr_held_channel(link)->name->values[0].length;
    KR_EACH(link, &owner->parts) {
        const kr_part *part = KR_CONTAINER(link, kr_part, in_owner);
        if (!kr_is_listener(part))
            continue;
        const kr_listener *listener = (const kr_listener *)part;
        scales->bytes += LISTENER_BYTES;
        add_event(scales, listener->given.values);
        add_object(scales, listener->given.action);
        add_object(scales, listener->given.late);
        if (!listener->stepping)
            kr_branch_each_wait(listener->root, add_waiting, scales);
    }
}

static void add_window(Scales *scales, const kr_window *window)
{
    KR_EACH(link, &window->groups)
        add_event(scales, KR_CONTAINER(link, kr_group, in_window)->keyed.key);
    KR_EACH(link, &window->rows)
        add_event(scales, KR_CONTAINER(link, kr_row, by_age)->event);
}

PyObject *core_held(Core *self, PyObject *tags)
{
    Scales scales = {.tags = tags, .objects = PyList_New(0)};
    if (!scales.objects)
        return NULL;
    KR_EACH(link, &self->engine.owners) {
        kr_owner *owner = KR_CONTAINER(link, kr_owner, in_engine);
        if (is_measured(&scales, owner))
            add_owner(&scales, owner);
    }
    KR_EACH(link, &self->engine.windows) {
        const kr_window *window = KR_CONTAINER(link, kr_window, in_engine);
        if (is_measured(&scales, window->part.owner))
            add_window(&scales, window);
    }
    kr_each_queued(&self->engine, add_queued, &scales);
    PyObject *held = scales.failed ? NULL : Py_BuildValue("LO", scales.bytes, scales.objects);
    Py_DECREF(scales.objects);
    return held;
}
