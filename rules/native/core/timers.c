#include "timers.h"

static bool earlier(const kr_timer *a, const kr_timer *b)
{
    return a->deadline_ns != b->deadline_ns ? a->deadline_ns < b->deadline_ns : a->rank < b->rank;
}

static void put(kr_timers *timers, size_t at, kr_timer *timer)
{
    timers->heap.items[at] = timer;
    timer->place = at + 1;
}

static void sift(kr_timers *timers, size_t at, kr_timer *timer)
{
    kr_timer **heap = timers->heap.items;
    for (; at > 0 && earlier(timer, heap[(at - 1) / 2]); at = (at - 1) / 2)
        put(timers, at, heap[(at - 1) / 2]);
    for (size_t child; (child = 2 * at + 1) < timers->heap.count; at = child) {
        child += child + 1 < timers->heap.count && earlier(heap[child + 1], heap[child]);
        if (!earlier(heap[child], timer))
            break;
        put(timers, at, heap[child]);
    }
    put(timers, at, timer);
}

static void note_first(kr_timers *timers)
{
    const kr_timer *first = timers->heap.count ? timers->heap.items[0] : NULL;
    timers->due_ns = first ? kr_after(first->deadline_ns, first->rank >= AFTER_EVENTS) : KR_NEVER;
}

KR_NOINLINE void kr_timer_set(kr_timers *timers, kr_timer *timer, int64_t deadline_ns, uint64_t rank)
{
    kr_timer_cancel(timers, timer);
    timer->deadline_ns = deadline_ns;
    timer->rank = rank;
    KR_APPEND(timers->heap, timer);
    sift(timers, timers->heap.count - 1, timer);
    note_first(timers);
}

void kr_timer_cancel(kr_timers *timers, kr_timer *timer)
{
    if (!timer->place)
        return;
    kr_timer *last = timers->heap.items[--timers->heap.count];
    if (last != timer)
        sift(timers, timer->place - 1, last);
    timer->place = 0;
    note_first(timers);
}

kr_timer *kr_timers_pop(kr_timers *timers)
{
    kr_timer *first = timers->heap.items[0];
    kr_timer_cancel(timers, first);
    return first;
}
