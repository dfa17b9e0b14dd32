/* Contexts, and their subscriptions to channels. */
#ifndef KR_CONTEXT_H
#define KR_CONTEXT_H

#include "engine.h"

struct kr_context {
    kr_engine *engine;
    uint64_t number;
    uint64_t served_serial; /* when an event last came for it alone */
    size_t references;
    struct kr_subscription *to_default; /* if public */
};

typedef struct {
    kr_node node;
    kr_event *name;
    kr_link subscriptions;
    size_t count;
} kr_channel;

/* Serves a whole context, while any of its owners holds it. */
typedef struct kr_subscription {
    kr_node node;
    kr_link in_channel, in_lapsed;
    kr_channel *channel;
    kr_context *context;
    size_t holders;
    uint64_t since, until; /* serials: it gets what was sent between them */
} kr_subscription;

kr_context *kr_context_new(kr_engine *engine, bool is_public);
kr_context *kr_context_hold(kr_context *context); /* these two accept NULL */
void kr_context_release(kr_context *context);

/* What a context's matchers are filed under. */
static inline uint64_t kr_context_scope(const kr_context *context)
{
    return kr_mix(0, context->number);
}

/* NULL names the default channel. Returns NULL if nobody subscribes. */
kr_channel *kr_channel_find(const kr_engine *engine, const kr_value *name);

bool kr_subscription_covers(const kr_subscription *subscription, uint64_t sent_serial);
bool kr_context_hears(const kr_context *context, const kr_channel *channel, uint64_t sent_serial);

/* An owner's calls are counted: it must unsubscribe as often as it subscribed. */
void kr_subscribe(kr_owner *owner, const kr_value *name);
void kr_unsubscribe(kr_owner *owner, const kr_value *name);
void kr_unsubscribe_all(kr_owner *owner);
const kr_channel *kr_held_channel(kr_link *in_holds); /* for a member of an owner's `holds` */

/* Once nothing is queued, forget the subscriptions that have ended. */
void kr_forget_lapsed(kr_engine *engine);

#endif
