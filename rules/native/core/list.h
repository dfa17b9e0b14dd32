/* A circular list whose links live inside its members. A link that is in no list points to itself. */
#ifndef KR_LIST_H
#define KR_LIST_H

#include "memory.h"

typedef struct kr_link {
    struct kr_link *next, *previous;
} kr_link;

/* The body may not remove `link`. */
#define KR_EACH(link, list) for (kr_link *link = (list)->next; link != (list); link = link->next)
#define KR_FIRST(list, type, member) KR_CONTAINER((list)->next, type, member)
#define KR_LAST(list, type, member) KR_CONTAINER((list)->previous, type, member)

static inline void kr_list_init(kr_link *list)
{
    list->next = list->previous = list;
}

static inline bool kr_list_empty(const kr_link *list)
{
    return list->next == list;
}

static inline void kr_list_append(kr_link *list, kr_link *link)
{
    link->previous = list->previous;
    link->next = list;
    list->previous->next = link;
    list->previous = link;
}

/* For a member that is about to be freed: its own link is left as it was. */
static inline void kr_list_unlink(kr_link *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

static inline void kr_list_remove(kr_link *link)
{
    kr_list_unlink(link);
    kr_list_init(link);
}

/* Move all of `other`, in order, to the front of `list`. */
static inline void kr_list_prepend_all(kr_link *list, kr_link *other)
{
    if (kr_list_empty(other))
        return;
    other->previous->next = list->next;
    list->next->previous = other->previous;
    list->next = other->next;
    other->next->previous = list;
    kr_list_init(other);
}

#endif
