/* A condition over windows and input levels, in three-valued logic. */
#ifndef KR_CONDITION_H
#define KR_CONDITION_H

#include "window.h"

#define KR_MAX_CONDITION_DEPTH 200

typedef enum { KR_COMPARE, KR_HELD, KR_ASK, KR_NEGATION, KR_ALL_OF, KR_ANY_OF } kr_term;

/* All zeros, but for its term, is ready to be filled in. It holds what it refers to. */
typedef struct kr_condition {
    kr_term term;
    kr_op op;
    bool ieee; /* otherwise a NaN is unknown */
    size_t aggregate;
    kr_window *window; /* of a comparison */
    kr_event *constant;
    kr_input *input;
    void *ask;
    /* Those of KR_ASK are never judged: they name the windows and inputs that it reads. */
    KR_VECTOR(struct kr_condition) operands;
} kr_condition;

/* Asking calls back, so the caller holds the part that the condition belongs to. */
kr_truth kr_condition_judge(const kr_condition *condition, kr_owner *owner);

/* False only if rows growing old can never make it true. */
bool kr_condition_may_rise_with_age(const kr_condition *condition);

/* Visit each term that names a window or an input. */
void kr_condition_each_source(const kr_condition *condition, void (*visit)(const kr_condition *, void *), void *argument);

/* Let go of callbacks, which may refer back to the part. Asking then gives unknown. */
void kr_condition_silence(kr_condition *condition);
void kr_condition_free(kr_condition *condition); /* all that it holds, but not itself */

#endif
