#include "check.h"

#include <stdlib.h>

#include "dispatch.h"
#include "intake.h"
#include "usage.h"

#define EACH_ITEM(i, vector) for (size_t i = 0; i < (vector).count; i++)
#define TRUE_KEY_BYTES 112

typedef struct {
    kr_keyed keyed;
    kr_link link;
    kr_check_state state;
    bool is_dormant;
} kr_true_key;

KR_NOINLINE static void want_timers(kr_check *check, int change)
{
    EACH_ITEM(i, check->watches)
        if (check->watches.items[i].window)
            kr_window_add_impatient(check->watches.items[i].window, change);
}

/* With a key, each of these is about that key alone. */

static inline kr_check_state *state_of(kr_check *check, const kr_event *key)
{
    static kr_check_state never_true;
    kr_true_key *found = key ? (kr_true_key *)kr_keyed_find(&check->true_keys, kr_key_from(key)) : NULL;
    return !key ? &check->state : found ? &found->state : &never_true;
}

static void forget_key(kr_check *check, kr_true_key *found)
{
    check->dormant_count -= found->is_dormant;
    kr_event_release(found->state.value);
    kr_list_remove(&found->link);
    kr_keyed_remove(&check->true_keys, &found->keyed, sizeof *found);
}

/* Takes over the state's value. */
KR_NOINLINE static void set_state(kr_check *check, const kr_event *key, kr_check_state state)
{
    kr_true_key *found = key ? (kr_true_key *)kr_keyed_find(&check->true_keys, kr_key_from(key)) : NULL;
    if (found)
        forget_key(check, found);
    if (!check->part.active) {
        kr_event_release(state.value);
    } else if (!key) {
        if (check->patient && state.is_true != check->state.is_true)
            want_timers(check, state.is_true ? 1 : -1);
        kr_event_release(check->state.value);
        check->state = state;
    } else if (state.is_true) {
        kr_true_key *added = (kr_true_key *)kr_keyed_add(&check->true_keys, kr_key_from(key), sizeof *added);
        kr_keep(check->part.owner, TRUE_KEY_BYTES + key->size);
        added->state = state;
        added->is_dormant = false;
        kr_list_append(&check->true_in_order, &added->link);
    }
    if (KR_UNLIKELY(check->true_keys.count > KR_MAX_ROWS)) {
        forget_key(check, KR_FIRST(&check->true_in_order, kr_true_key, link));
        if (!check->has_overflowed)
            kr_host_overflow(check->part.owner, KR_LIMIT_KEYS);
        check->has_overflowed = true;
    }
}

static bool has_rows(const kr_check *check, const kr_event *key)
{
    EACH_ITEM(i, check->grouped) {
        const kr_group *group = (kr_group *)kr_keyed_find(&check->grouped.items[i]->by_key, kr_key_from(key));
        if (group && group->count)
            return true;
    }
    return false;
}

/* A key that was true and has gone away is still not to fire again. But keys may never come back, so only
 * the latest few of those are remembered. */
KR_NOINLINE static void note_dormancy(kr_check *check, const kr_event *key, kr_truth truth)
{
    kr_true_key *found = (kr_true_key *)kr_keyed_find(&check->true_keys, kr_key_from(key));
    bool is_dormant = truth == KR_UNKNOWN && !has_rows(check, key);
    if (!found || found->is_dormant == is_dormant)
        return;
    found->is_dormant = is_dormant;
    check->dormant_count += is_dormant ? 1 : (size_t)-1;
    kr_list_remove(&found->link);
    kr_list_append(is_dormant ? &check->dormant : &check->true_in_order, &found->link);
    if (check->dormant_count > KR_MAX_DORMANT_KEYS)
        forget_key(check, KR_FIRST(&check->dormant, kr_true_key, link));
}

/* Rows that expired at this instant may yet be made up for, and the state in between must not be seen. */
KR_NOINLINE static bool awaits_rows(kr_check *check)
{
    EACH_ITEM(i, check->watches)
        if (check->watches.items[i].window && kr_window_awaits_rows(check->watches.items[i].window))
            return true;
    return false;
}

static inline void focus(kr_check *check, const kr_event *key)
{
    EACH_ITEM(i, check->grouped)
        if (check->grouped.items[i]->focus->keyed.key != key)
            kr_window_focus_on(check->grouped.items[i], kr_key_from(key));
}

/* False if one of its windows has a gap. */
static inline bool catch_up_all(kr_check *check)
{
    bool is_whole = true;
    EACH_ITEM(i, check->watches) {
        kr_window_catch_up(check->watches.items[i].window);
        is_whole &= !check->watches.items[i].window->gap;
    }
    return is_whole;
}

/* Unless it was true, false and unknown come to the same, and a count that is too low settles it. */
static inline kr_truth truth_of(kr_check *check, const kr_event *key, bool was_true)
{
    if (key)
        focus(check, key);
    if (!was_true && !kr_minimums_met(check->minimums.items))
        return KR_FALSE;
    if (check->only_counts && catch_up_all(check))
        return kr_minimums_met(check->minimums.items) ? KR_TRUE : KR_FALSE;
    return kr_judge(&check->given.condition, check->part.owner, NULL, NULL);
}

/* False if it was vetoed. */
static inline bool run_action(kr_check *check)
{
    kr_checking *given = &check->given;
    kr_owner *owner = check->part.owner;
    EACH_ITEM(i, given->evidence)
        kr_window_catch_up(given->evidence.items[i]);
    if (given->has_veto && kr_judge(&given->veto, owner, NULL, NULL) != KR_FALSE) {
        kr_host_run(owner, given->on_veto);
        return false;
    }
    check->part.fired++;
    kr_action_run(&given->action, owner, NULL);
    return true;
}

static void remember_true(kr_check *check, const kr_event *key, bool has_fired)
{
    if (!key || !check->given.forgets_empty_keys || has_rows(check, key))
        set_state(check, key, (kr_check_state){.is_true = true, .has_fired = has_fired});
}

KR_NOINLINE static void fire(kr_check *check, const kr_event *key)
{
    kr_checking *given = &check->given;
    bool has_fired = run_action(check);
    if (given->consume) {
        if (key)
            focus(check, key);
        EACH_ITEM(i, given->evidence)
            kr_window_clear_focus(given->evidence.items[i]);
    }
    if (!given->consume || truth_of(check, key, false) == KR_TRUE)
        remember_true(check, key, has_fired);
    else if (has_fired)
        kr_action_run(&given->on_end, check->part.owner, NULL);
}

KR_NOINLINE static void become_true_quietly(kr_check *check, const kr_event *key)
{
    kr_checking *given = &check->given;
    remember_true(check, key, false);
    if (given->has_veto && kr_judge(&given->veto, check->part.owner, NULL, NULL) != KR_FALSE)
        return;
    kr_action_show_state(&given->action, check->part.owner);
    if (given->action.orders && check->part.owner->engine->by_level)
        kr_host_run(check->part.owner, given->action.on_refused);
}

KR_NOINLINE static void end(kr_check *check, const kr_event *key)
{
    kr_owner *owner = check->part.owner;
    bool has_fired = state_of(check, key)->has_fired;
    set_state(check, key, (kr_check_state){0});
    if (has_fired)
        kr_action_run(&check->given.on_end, owner, NULL);
    else
        kr_action_show_state(&check->given.on_end, owner);
}

KR_NOINLINE static void judge_value(kr_check *check, const kr_event *key, bool may_fire)
{
    if (key)
        focus(check, key);
    if (may_fire && awaits_rows(check))
        return;
    kr_evaluation evaluation = {.engine = check->part.owner->engine};
    kr_value value = kr_evaluate(&check->given.condition, &evaluation);
    const kr_event *last = state_of(check, key)->value;
    bool is_known = !evaluation.failed && value.kind != KR_NULL && !kr_is_nan(&value);
    bool is_new = is_known && may_fire && !(last && kr_same(last->values, &value));
    if (key && !has_rows(check, key))
        set_state(check, key, (kr_check_state){0});
    else if (is_new)
        set_state(check, key, (kr_check_state){.is_true = true, .value = kr_event_new(0, &value, 1)});
    kr_evaluation_end(&evaluation, check->part.owner);
    if (is_new)
        run_action(check);
}

/* One event may change several of its windows, and that is still one change. */
KR_NOINLINE static bool is_new_change(kr_check *check, const kr_event *key)
{
    uint64_t version = 0, key_hash = key ? check->grouped.items[0]->focus->keyed.node.hash : 0;
    EACH_ITEM(i, check->watches) {
        const kr_watch *watch = &check->watches.items[i];
        if (watch->window)
            kr_window_catch_up(watch->window);
        version += watch->window ? watch->window->version : watch->input->version;
    }
    bool is_new = version != check->judged_version || key_hash != check->judged_key;
    check->judged_version = version;
    check->judged_key = key_hash;
    return is_new;
}

static inline void judge(kr_check *check, const kr_event *key, bool may_fire)
{
    if (KR_UNLIKELY(check->given.fires_when == KR_VALUE_CHANGES)) {
        judge_value(check, key, may_fire);
    } else {
        bool was_true = state_of(check, key)->is_true;
        kr_truth truth = truth_of(check, key, was_true);
        if (key && was_true && (truth == KR_UNKNOWN || check->dormant_count))
            note_dormancy(check, key, truth);
        if (truth != (was_true ? KR_FALSE : KR_TRUE))
            return;
        if (check->given.fires_when == KR_BECOMES_TRUE && may_fire && (was_true || !check->patient) && awaits_rows(check))
            return;
        if (check->given.fires_when == KR_CHANGES_WHILE_TRUE) {
            if (may_fire && is_new_change(check, key))
                run_action(check);
        } else if (was_true) {
            end(check, key);
        } else {
            (may_fire ? fire : become_true_quietly)(check, key);
        }
    }
    kr_tidy(check->part.owner->engine);
}

/* Something that all keys share has changed. Judging may add and drop groups, so the keys are copied. */
KR_NOINLINE static void judge_every_key(kr_check *check, bool may_fire)
{
    KR_VECTOR(kr_event *) keys = {0};
    EACH_ITEM(i, check->grouped)
        KR_EACH(link, &check->grouped.items[i]->groups) {
            const kr_group *group = KR_CONTAINER(link, kr_group, in_window);
            if (group->count)
                KR_APPEND(keys, kr_event_hold(group->keyed.key));
        }
    kr_link *remembered[] = {&check->dormant, &check->true_in_order};
    for (size_t i = 0; i < 2; i++)
        KR_EACH(link, remembered[i]) {
            kr_event *key = KR_CONTAINER(link, kr_true_key, link)->keyed.key;
            if (!has_rows(check, key))
                KR_APPEND(keys, kr_event_hold(key));
        }
    EACH_ITEM(i, keys) {
        if (check->part.active)
            judge(check, keys.items[i], may_fire);
        kr_event_release(keys.items[i]);
    }
    free(keys.items);
    kr_spend(check->part.owner, (int64_t)keys.count);
    kr_review_usage_after(check->part.owner);
}

static inline void judge_whole(kr_check *check, bool may_fire)
{
    if (KR_UNLIKELY(check->grouped.count))
        judge_every_key(check, may_fire);
    else
        judge(check, NULL, may_fire);
}

/* A check stays among the watchers until it is freed, so holding it keeps the way to the next. */
static inline void judge_watchers(kr_window *window, const kr_event *key)
{
    for (kr_link *link = window->watchers.next; link != &window->watchers;) {
        kr_check *check = KR_CONTAINER(link, kr_watch, link)->check;
        kr_part_hold(&check->part);
        if (check->part.active && key)
            judge(check, key, true);
        else if (check->part.active)
            judge_whole(check, true);
        link = link->next;
        kr_part_release(&check->part);
    }
}

KR_NOINLINE static void judge_changed_group(kr_window *window)
{
    kr_group *group = KR_FIRST(&window->changed_groups, kr_group, in_changed);
    kr_window_set_focus(window, group);
    kr_list_remove(&group->in_changed);
    if (kr_list_empty(&window->changed_groups))
        kr_list_remove(&window->in_changed);
    kr_event *key = kr_event_hold(group->keyed.key);
    judge_watchers(window, key);
    kr_event_release(key);
}

static inline void judge_changed_window(kr_engine *engine)
{
    kr_window *window = KR_FIRST(&engine->changed_windows, kr_window, in_changed);
    kr_part_hold(&window->part);
    if (kr_window_is_grouped(window)) {
        judge_changed_group(window);
    } else {
        kr_list_remove(&window->in_changed);
        judge_watchers(window, NULL);
    }
    kr_part_release(&window->part);
}

KR_NOINLINE static void judge_changed_check(kr_engine *engine)
{
    kr_check *check = KR_FIRST(&engine->changed_checks, kr_check, in_changed);
    kr_list_remove(&check->in_changed);
    kr_part_hold(&check->part);
    judge_whole(check, check->may_fire);
    kr_part_release(&check->part);
}

KR_NOINLINE KR_ONE_PIECE static void judge_changes(kr_engine *engine)
{
    for (;;)
        if (KR_UNLIKELY(!kr_list_empty(&engine->notices))) {
            kr_window_give_notice(engine);
            kr_tidy(engine);
        } else if (KR_UNLIKELY(!kr_list_empty(&engine->changed_checks))) {
            judge_changed_check(engine);
        } else if (!kr_list_empty(&engine->changed_windows)) {
            judge_changed_window(engine);
        } else {
            engine->changed = false;
            return;
        }
}

inline void kr_judge_changes(kr_engine *engine)
{
    if (engine->changed)
        judge_changes(engine);
}

KR_NOINLINE void kr_checks_note_change(kr_link *watchers, bool may_fire)
{
    KR_EACH(link, watchers) {
        kr_check *check = KR_CONTAINER(link, kr_watch, link)->check;
        check->may_fire = may_fire;
        if (check->part.active && kr_list_empty(&check->in_changed)) {
            kr_list_append(&check->part.owner->engine->changed_checks, &check->in_changed);
            check->part.owner->engine->changed = true;
        }
    }
}

static size_t add_press(kr_press *presses, size_t count, kr_press press)
{
    size_t at = 0;
    while (at < count && presses[at].input != press.input)
        at++;
    if (at < count && presses[at].stamp_ns >= press.stamp_ns)
        return count;
    count += at == count;
    for (; at + 1 < count && presses[at + 1].stamp_ns <= press.stamp_ns; at++)
        presses[at] = presses[at + 1];
    for (; at > 0 && presses[at - 1].stamp_ns > press.stamp_ns; at--)
        presses[at] = presses[at - 1];
    presses[at] = press;
    return count;
}

/* A press is a row of the input's own type, or a keyrig.Press that names it. */
static const kr_input *input_pressed(kr_engine *engine, const kr_row *row)
{
    if (row->type != KR_TYPE_PRESS || !row->event)
        return engine->types.items[row->type].input;
    KR_EACH(link, &engine->inputs) {
        const kr_input *input = KR_CONTAINER(link, kr_input, in_engine);
        if (kr_same(input->name->values, row->event->values))
            return input;
    }
    return NULL;
}

size_t kr_check_presses(const kr_check *check, kr_press presses[KR_MAX_INPUTS])
{
    size_t count = 0;
    EACH_ITEM(i, check->given.evidence) {
        kr_window *window = check->given.evidence.items[i];
        kr_window_catch_up(window);
        KR_EACH(link, &window->focus->rows) {
            const kr_row *row = KR_CONTAINER(link, kr_row, in_group);
            const kr_input *input = input_pressed(window->engine, row);
            if (input)
                count = add_press(presses, count, (kr_press){input->type, row->stamp_ns});
        }
    }
    return count;
}

/* Making and ending */

static void stop(kr_part *part)
{
    kr_check *check = (kr_check *)part;
    if (!check->patient || check->state.is_true)
        want_timers(check, -1);
    kr_list_remove(&check->in_changed);
    kr_expression_silence(&check->given.condition);
    kr_expression_silence(&check->given.veto);
    kr_action_silence(&check->given.action);
    kr_action_silence(&check->given.on_end);
    kr_drop_handle(&check->given.on_veto);
}

void kr_checking_free(kr_checking *given)
{
    kr_expression_free(&given->condition);
    kr_expression_free(&given->veto);
    kr_action_free(&given->action);
    kr_action_free(&given->on_end);
    EACH_ITEM(i, given->evidence)
        kr_part_release(&given->evidence.items[i]->part);
    free(given->evidence.items);
}

static void dispose_key(kr_node *node)
{
    kr_event_release(((kr_keyed *)node)->key);
    kr_event_release(((kr_true_key *)node)->state.value);
    kr_free(node, sizeof(kr_true_key));
}

static void dispose(kr_part *part)
{
    kr_check *check = (kr_check *)part;
    EACH_ITEM(i, check->watches)
        kr_list_remove(&check->watches.items[i].link);
    kr_table_clear(&check->true_keys, dispose_key);
    kr_event_release(check->state.value);
    kr_checking_free(&check->given);
    free(check->watches.items);
    free(check->minimums.items);
    free(check->grouped.items);
    kr_free(check, sizeof *check);
}

int64_t kr_check_bytes(const kr_part *part)
{
    if (part->class->dispose != dispose)
        return 0;
    const kr_check *check = (const kr_check *)part;
    const kr_link *remembered[] = {&check->dormant, &check->true_in_order};
    int64_t bytes = 0;
    for (size_t i = 0; i < 2; i++)
        KR_EACH(link, remembered[i])
            bytes += TRUE_KEY_BYTES + KR_CONTAINER(link, kr_true_key, link)->keyed.key->size;
    return bytes;
}

static void note_grouped(const kr_expression *source, void *argument)
{
    kr_check *check = argument;
    EACH_ITEM(i, check->grouped)
        if (check->grouped.items[i] == source->window)
            return;
    if (source->window && kr_window_is_grouped(source->window))
        KR_APPEND(check->grouped, source->window);
}

static void watch(const kr_expression *source, void *argument)
{
    kr_check *check = argument;
    EACH_ITEM(i, check->watches)
        if (check->watches.items[i].window == source->window && check->watches.items[i].input == source->input)
            return;
    KR_APPEND(check->watches, ((kr_watch){.check = check, .window = source->window, .input = source->input}));
    note_grouped(source, check);
}

/* Returns whether they are the whole condition. */
static bool find_minimums(kr_check *check, const kr_expression *condition)
{
    const kr_expression *read = condition->operands.items;
    kr_op op = condition->comparison;
    if (condition->operation == KR_ALL_OF) {
        bool is_whole = true;
        EACH_ITEM(i, condition->operands)
            is_whole &= find_minimums(check, &read[i]);
        return is_whole;
    }
    if (condition->operation != KR_COMPARE || read->operation != KR_AGGREGATE || read[1].operation != KR_CONSTANT ||
        kr_window_is_grouped(read->window))
        return false;
    const kr_aggregate *aggregate = &read->window->spec.layout.aggregates.items[read->position];
    const kr_value *bound = read[1].constant->values;
    const kr_group *group = read->window->focus;
    if (aggregate->field >= 0 || (op != KR_GE && op != KR_GT) || bound->kind != KR_INTEGER || bound->integer < 0 ||
        bound->integer == INT64_MAX)
        return false;
    const int64_t *count = aggregate->function == KR_COUNT ? &group->count : &group->distinct_types;
    KR_APPEND(check->minimums, ((kr_minimum){count, bound->integer + (op == KR_GT)}));
    return true;
}

kr_check *kr_check_new(kr_owner *owner, const kr_checking *given)
{
    static const kr_part_class CHECK = {false, stop, dispose, NULL};
    kr_check *check = kr_new(sizeof *check);
    kr_part_init(&check->part, &CHECK, owner);
    check->given = *given;
    kr_list_init(&check->in_changed);
    kr_list_init(&check->true_in_order);
    kr_list_init(&check->dormant);
    kr_each_source(&given->condition, watch, check);
    EACH_ITEM(i, given->evidence)
        watch(&(kr_expression){.window = given->evidence.items[i]}, check);
    kr_each_source(&given->veto, note_grouped, check);
    check->only_counts = given->fires_when != KR_VALUE_CHANGES && find_minimums(check, &given->condition);
    KR_APPEND(check->minimums, (kr_minimum){0});
    EACH_ITEM(i, check->watches) {
        kr_watch *added = &check->watches.items[i];
        added->minimums = check->minimums.items;
        kr_list_append(added->window ? &added->window->watchers : &added->input->watchers, &added->link);
    }
    check->patient = given->fires_when == KR_BECOMES_TRUE && !given->on_end.outputs.count && !check->grouped.count &&
                     !kr_may_rise_with_age(&given->condition);
    if (!check->patient)
        want_timers(check, 1);
    kr_part_made(&check->part);
    if (given->fires_when == KR_BECOMES_TRUE && !check->grouped.count && truth_of(check, NULL, false) == KR_TRUE)
        become_true_quietly(check, NULL);
    return check;
}
