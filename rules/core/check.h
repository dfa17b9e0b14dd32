/* A condition that is judged whenever its windows or inputs change, and fires when it becomes true. */
#ifndef KR_CHECK_H
#define KR_CHECK_H

#include "condition.h"

typedef struct {
    kr_condition condition, veto;
    bool has_veto, consume, every_change;
    KR_VECTOR(kr_window *) evidence;
    void *action, *on_end, *on_veto; /* any may be NULL */
} kr_checking;

typedef struct kr_check kr_check;

struct kr_check {
    kr_part part;
    kr_checking given;
    KR_VECTOR(kr_watch) watches;
    KR_VECTOR(kr_minimum) minimums;
    KR_VECTOR(kr_window *) grouped; /* all that it names; with any, each key is judged by itself */
    bool patient;     /* age can only make it false, so it needs timers only while it is true */
    bool is_true, may_fire;
    kr_table true_keys;
    kr_link true_in_order; /* the same, as they became true */
    uint64_t judged_version, judged_key;
    kr_link in_changed;
};

/* Takes over all that it is given. It starts out as true or false as it is, without firing. */
kr_check *kr_check_new(kr_owner *owner, const kr_checking *given);
void kr_checking_free(kr_checking *given);

typedef struct {
    uint32_t input;
    int64_t stamp_ns;
} kr_press;

/* The latest press of each input in the evidence, oldest first. Returns how many. */
size_t kr_check_presses(const kr_check *check, kr_press presses[KR_MAX_INPUTS]);

/* The input's level is about to change. Without `may_fire`, the new level is only state. */
void kr_checks_note_level(kr_input *input, bool may_fire);

/* Give the windows' notices, and judge the checks on whatever has changed. */
void kr_judge_changes(kr_engine *engine);

#endif
