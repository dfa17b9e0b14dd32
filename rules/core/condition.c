#include "condition.h"

#include <stdlib.h>

#include "intake.h"

#define EACH_OPERAND(operand, condition)                                                           \
    for (kr_condition *operand = (condition)->operands.items;                                      \
         operand && operand < (condition)->operands.items + (condition)->operands.count; operand++)

static kr_truth judge_compound(const kr_condition *condition, kr_owner *owner);

inline kr_truth kr_condition_judge(const kr_condition *condition, kr_owner *owner)
{
    if (condition->term != KR_COMPARE)
        return judge_compound(condition, owner);
    kr_window_catch_up(condition->window);
    kr_value value = kr_window_value(condition->window, condition->aggregate);
    if (KR_UNLIKELY(kr_is_nan(&value)) && !condition->ieee)
        value.kind = KR_NULL;
    return kr_compare(&value, condition->op, condition->constant->values);
}

KR_APART KR_ONE_PIECE static kr_truth judge_compound(const kr_condition *condition, kr_owner *owner)
{
    if (condition->term >= KR_ALL_OF) {
        kr_truth decisive = condition->term == KR_ALL_OF ? KR_FALSE : KR_TRUE, result = KR_TRUE - decisive;
        EACH_OPERAND(operand, condition) {
            kr_truth truth = kr_condition_judge(operand, owner);
            if (truth == decisive)
                return truth;
            result = truth == KR_UNKNOWN ? truth : result;
        }
        return result;
    }
    if (condition->term == KR_NEGATION)
        return KR_TRUE - kr_condition_judge(condition->operands.items, owner);
    if (condition->term == KR_HELD)
        return condition->input->level;
    return condition->ask ? kr_host_ask(owner, condition->ask) : KR_UNKNOWN;
}

static bool may_change_with_age(const kr_condition *condition, bool to_true, bool opaque)
{
    if (condition->term == KR_COMPARE) {
        if (opaque || condition->window->spec.layout.aggregates.items[condition->aggregate].function > KR_DISTINCT)
            return true;
        return to_true ? condition->op != KR_GE && condition->op != KR_GT
                       : condition->op != KR_LE && condition->op != KR_LT;
    }
    EACH_OPERAND(operand, condition)
        if (may_change_with_age(operand, to_true != (condition->term == KR_NEGATION), condition->term == KR_ASK))
            return true;
    return false;
}

bool kr_condition_may_rise_with_age(const kr_condition *condition)
{
    return may_change_with_age(condition, true, false);
}

void kr_condition_each_source(const kr_condition *condition, void (*visit)(const kr_condition *, void *), void *argument)
{
    if (condition->window || condition->input)
        visit(condition, argument);
    EACH_OPERAND(operand, condition)
        kr_condition_each_source(operand, visit, argument);
}

void kr_condition_silence(kr_condition *condition)
{
    kr_drop_handle(&condition->ask);
    EACH_OPERAND(operand, condition)
        kr_condition_silence(operand);
}

void kr_condition_free(kr_condition *condition)
{
    EACH_OPERAND(operand, condition)
        kr_condition_free(operand);
    free(condition->operands.items);
    kr_host_release(condition->ask);
    kr_event_release(condition->constant);
    if (condition->window)
        kr_part_release(&condition->window->part);
}
