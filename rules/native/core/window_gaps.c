/* Rows that a window drops before their time, at a loss of edges or past a limit of size. Until they would
 * have left anyway the window has a gap, and what depends on them is unknown. */
#include "check.h"

static bool is_too_large(const kr_window *window)
{
    return window->count > KR_MAX_ROWS || window->spec.layout.bytes > (size_t)KR_MAX_WINDOW_MIB << 20;
}

/* Call once the rows have gone. None was newer than `newest_ns`. */
static void open_gap(kr_window *window, kr_gap gap, int64_t newest_ns)
{
    const kr_window_spec *spec = &window->spec;
    window->gap_ends_ns = spec->within_ns ? kr_after(newest_ns, spec->within_ns) : KR_NEVER;
    window->gap_rows = spec->partition.count || spec->group.count || window->count ? 0 : spec->retain;
    bool is_new = !window->gap;
    window->gap = gap > window->gap ? gap : window->gap;
    kr_window_add_impatient(window, is_new);
    if (is_new)
        kr_checks_note_change(&window->watchers, true);
}

KR_NOINLINE void kr_window_close_gap(kr_window *window)
{
    window->gap = KR_NO_GAP;
    window->gap_rows = 0;
    window->version++;
    kr_window_add_impatient(window, -1);
    kr_checks_note_change(&window->watchers, true);
}

static int64_t newest_stamp_ns(const kr_window *window)
{
    return kr_list_empty(&window->rows) ? window->engine->now_ns : KR_LAST(&window->rows, kr_row, by_age)->stamp_ns;
}

KR_NOINLINE void kr_window_overflow(kr_window *window, kr_limit limit)
{
    if (!window->spec.outlasts_overflow) {
        kr_owner_pass_limit(window->part.owner, limit);
        return;
    }
    bool is_news = window->gap != KR_OVERFLOW_GAP;
    int64_t newest_ns = window->engine->now_ns;
    if (window->spec.within_ns) /* dropping the oldest lets it be whole the soonest */
        for (; window->count && is_too_large(window); kr_window_drop_oldest(window))
            newest_ns = KR_FIRST(&window->rows, kr_row, by_age)->stamp_ns;
    else
        kr_window_clear(window);
    open_gap(window, KR_OVERFLOW_GAP, newest_ns);
    if (is_news)
        kr_host_overflow(window->part.owner, limit);
}

void kr_windows_drop_presses(kr_engine *engine)
{
    KR_EACH(link, &engine->windows) {
        kr_window *window = KR_CONTAINER(link, kr_window, in_engine);
        if (!window->spec.voided_by_loss)
            continue;
        kr_window_catch_up(window);
        kr_gap gap = window->gap;
        bool has_rows = window->count || (window->spec.running && (window->focus->count || window->by_key.count > 1));
        if (!has_rows)
            continue;
        int64_t newest_ns = newest_stamp_ns(window);
        kr_window_clear(window);
        if (window->spec.loss_leaves_gap || gap)
            open_gap(window, gap ? gap : KR_LOSS_GAP, newest_ns);
    }
}
