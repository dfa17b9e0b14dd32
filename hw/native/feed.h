/* The consumer's side of a serial port: its messages and its two timers, as timeline lines. */
#ifndef KR_FEED_H
#define KR_FEED_H

#include "layout.h"
#include "port.h"

/* Garbage can come by the thousand. It is all counted, but between two readings told no more often than this. */
#define KR_LOSS_INTERVAL_NS KR_SECOND_NS
/* Remarks are routine once they have come in this many rounds of readings in a row. */
#define KR_ROUNDS_FOR_ROUTINE 3

typedef enum { KR_FEED_STARTING, KR_FEED_UP, KR_FEED_SILENT, KR_FEED_DOWN } kr_feed_state;

typedef enum {
    KR_READING,
    KR_OTHER,   /* about something else, so the last reading stands */
    KR_REMARK,  /* words that may report a failure: lost, unless the sketch prints some in every round */
    KR_FAILURE, /* lost */
} kr_line_kind;

typedef struct {
    kr_line_kind kind;
    kr_span reason, remedy; /* for all but a reading */
    kr_reading reading;
} kr_meaning;

typedef struct {
    char text[KR_MAX_REASON_BYTES];
    size_t length;
} kr_reason;

/* Each is called with the layout's context. */
typedef struct {
    /* The line is text, and not blank. The meaning lasts until the next call. */
    void (*read)(void *context, kr_span line, kr_meaning *meaning);
    void (*opened)(void *context);
    void (*withheld)(void *context, uint64_t fields); /* when kr_kept's mask has grown */
    /* Or NULL. What became of each whole line: KR_READING and its event, or KR_OTHER or KR_FAILURE and why. */
    void (*observe)(void *context, kr_span line, kr_line_kind outcome, kr_span detail);
} kr_feed_hooks;

typedef struct {
    /* Set these, and zero the rest. */
    kr_span name;
    kr_layout layout;
    kr_feed_hooks hooks;
    bool retracts; /* whether a lost line ends a measurement with an event whose fields are unknown */

    kr_feed_state state;
    bool has_reading; /* one that no lost line has put in doubt */
    int64_t heard_ns, lost_ns, next_report_ns;
    uint64_t delivered, skipped, lost, unreported;
    kr_reason down_reason, loss_reason;
    kr_kept kept;
    /* A round lasts until a field is given again. */
    uint64_t given_in_round, remarks_in_round, past_remarks[KR_ROUNDS_FOR_ROUTINE];
} kr_feed;

/* Stamps never go back from one call to the next. */
void kr_feed_accept(kr_feed *feed, const kr_message *message, int64_t stamp_ns, kr_writer *writer);
/* Lines that the ring had no room for. */
void kr_feed_overflowed(kr_feed *feed, uint32_t count, int64_t stamp_ns, kr_writer *writer);

/* When the feed next has something to say unprompted, or KR_NEVER; and saying it. */
int64_t kr_feed_deadline(const kr_feed *feed);
void kr_feed_expire(kr_feed *feed, int64_t stamp_ns, kr_writer *writer);

/* Writes FeedUp, FeedSilent or FeedDown, whichever holds. */
void kr_feed_announce(const kr_feed *feed, int64_t stamp_ns, kr_writer *writer);

#endif
