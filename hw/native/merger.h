/* All of capture in one object: merges the keys and the feeds into one timeline, in stamp order.
 *
 * The horizon is the time up to which the timeline is complete. A take reads the clock first, and then rules
 * out each place where something stamped earlier could still be:
 *   - in the kernel's queue, or in the reader thread's hands: the take sweeps the line request itself;
 *   - between a claim and the end of its push: the horizon waits for that push (see ring.h);
 *   - between an interrupt and the kernel's queue: nothing shows this, so the horizon trails by `slack_ns`.
 * What is later even than that is moved up to the horizon and counted. Time never goes backwards. */
#ifndef KR_MERGER_H
#define KR_MERGER_H

#include "edges.h"
#include "feed.h"
#include "reader.h"

/* Past this, a take leaves serial lines in their ring: every copy of a batch is memory that the rig keeps. */
#define KR_FULL_BATCH_BYTES 65536

typedef struct {
    kr_edges edges;
    kr_gpio gpio;
    kr_port *ports;
    kr_feed *feeds; /* zeroed; the owner fills them in before it attaches their ports */
    kr_mark *marks;
    size_t feed_count;
    kr_wakeup wakeup; /* is signalled when there is something to take */
    kr_reader reader;
    kr_writer writer; /* the owner empties it */
    int64_t slack_ns, horizon_ns;
    int64_t next_ns; /* the stamp of the first line that the last take held back, or KR_NEVER */
} kr_merger;

/* Starts the reader thread. False, with errno, on failure. Free it either way. It must not be moved. */
bool kr_merger_init(kr_merger *merger, size_t feed_count, int64_t zero_ns, int64_t slack_ns);
/* Ends the reader thread and lets go of every descriptor, so that their owners may close them. Rings each
 * port's `hung_up`. What was captured can still be taken. */
void kr_merger_stop(kr_merger *merger);
void kr_merger_free(kr_merger *merger);

/* From any thread or signal handler. `stamp_ns` may be KR_STAMP_NOW. */
void kr_merger_push_edge(kr_merger *merger, size_t input, bool on, int64_t stamp_ns);

/* Moves the horizon on, and writes every line up to it. `now_ns` is KR_STAMP_NOW, or the time of a virtual
 * clock, which then also stamps the serial lines that are waiting. */
void kr_merger_take(kr_merger *merger, int64_t now_ns);
/* Makes the horizon time zero, and writes there how each input and feed stands. */
void kr_merger_restart(kr_merger *merger);

#endif
