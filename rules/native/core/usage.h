/* Counts the work that each rule does and the memory that it takes. The host decides what is too much.
 *
 * A step is about one turn of a small loop in Python. Sizes are those of a 64-bit machine on all, and
 * explanations cost nothing, so that a replay counts what the live run did.
 */
#ifndef KR_USAGE_H
#define KR_USAGE_H

#include "owner.h"

enum { KR_MESSAGE_STEPS = 4, KR_BRANCH_STEPS = 4, KR_CALLBACK_STEPS = 8, KR_BYTES_A_STEP = 256 };
enum { KR_ROW_STEPS = 3, KR_NEW_KEY_STEPS = 48 }; /* paid by the rule that made the event, if one did */
enum { KR_PIECE_BYTES = 200, KR_LISTENER_BYTES = 300 }; /* a piece: a branch, subscription or message */

static inline void kr_spend(kr_owner *owner, int64_t steps)
{
    if (owner->account) {
        (owner->engine->in_circle ? owner->engine->in_circle : owner->account)->steps += steps;
        owner->engine->steps_left -= steps;
    }
}

static inline void kr_keep(kr_owner *owner, int64_t bytes)
{
    if (owner->account) {
        owner->account->bytes += bytes;
        owner->engine->bytes_left -= bytes;
    }
}

/* Only where a callback may run, since the host may end owners and empty windows. */
static inline void kr_review_usage(kr_engine *engine)
{
    if (KR_UNLIKELY((engine->steps_left | engine->bytes_left) < 0))
        kr_host_review_usage(engine);
}

/* An owner that only explains must not move the moment of a review. */
static inline void kr_review_usage_after(kr_owner *owner)
{
    if (owner->account)
        kr_review_usage(owner->engine);
}

#endif
