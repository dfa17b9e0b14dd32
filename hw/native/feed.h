/* The consumer's side of a serial port: its messages and its two timers, as timeline lines. */
#ifndef KR_FEED_H
#define KR_FEED_H

#include "layout.h"
#include "port.h"

/* Garbage can come by the thousand. It is all counted, but told no more often than this. */
#define KR_LOSS_INTERVAL_NS KR_SECOND_NS

typedef enum { KR_FEED_STARTING, KR_FEED_UP, KR_FEED_SILENT, KR_FEED_DOWN } kr_feed_state;

typedef enum {
    KR_USE_SHAPES,
    KR_MATCHED, /* the readings are filled in, and last until the next call */
    KR_NOT_MATCHED,
    KR_TOO_SLOW,
} kr_match;

typedef struct {
    char text[KR_MAX_REASON_BYTES];
    size_t length;
} kr_reason;

typedef struct {
    /* Set these, and zero the rest. */
    kr_span name;
    kr_layout layout;
    int64_t silent_ns;
    kr_match (*match)(void *context, kr_span line, kr_readings *readings); /* or NULL; sees every whole line */
    void *context;

    kr_feed_state state;
    bool has_read; /* since it came up */
    int64_t heard_ns, lost_ns, next_report_ns;
    uint64_t delivered, skipped, lost, unreported;
    kr_reason down_reason, loss_reason;
    kr_readings readings;
    kr_kept kept;
} kr_feed;

/* Stamps never go back from one call to the next. */
void kr_feed_accept(kr_feed *feed, const kr_message *message, int64_t stamp_ns, kr_writer *writer);
/* Lines that the ring had no room for. */
void kr_feed_overflowed(kr_feed *feed, uint32_t count, int64_t stamp_ns);

/* When the feed next has something to say unprompted, or KR_NEVER; and saying it. */
int64_t kr_feed_deadline(const kr_feed *feed);
void kr_feed_expire(kr_feed *feed, int64_t stamp_ns, kr_writer *writer);

/* Writes FeedUp, FeedSilent or FeedDown, whichever holds. */
void kr_feed_announce(const kr_feed *feed, int64_t stamp_ns, kr_writer *writer);

#endif
