/* Cuts the bytes of one serial port into lines, and pushes them into a ring of the port's own: so a flood
 * crowds out nothing but itself. How the bytes were chunked changes nothing. */
#ifndef KR_PORT_H
#define KR_PORT_H

#include "wakeup.h"
#include "clock.h"
#include "ring.h"

#define KR_MAX_LINE_BYTES 1024
#define KR_MAX_REASON_BYTES 512
#define KR_PORT_RING_BYTES (UINT32_C(1) << 20)

/* Kinds of message in a port's ring. The last two are notices. */
enum { KR_LINE, KR_LINE_WITHOUT_END, KR_LINE_TOO_LONG, KR_PORT_UP, KR_PORT_DOWN };

typedef struct {
    kr_ring ring;
    kr_wakeup hung_up;
    atomic_int fd;          /* -1 when there is none. While there is, the rest belongs to the reader thread. */
    atomic_uint unfinished; /* whether bytes wait for the end of their line; any thread may look */
    int64_t up_at_ns;       /* KR_NEVER once it is up */
    int64_t max_pause_ns, paused_until_ns; /* the second is KR_NEVER unless it is paused */
    bool skips_line; /* it was begun before the port was up, or is too long */
    size_t length;
    char line[KR_MAX_LINE_BYTES];
} kr_port;

/* False, with errno, on failure. Free it either way. */
bool kr_port_init(kr_port *port);
void kr_port_free(kr_port *port);

/* Only while there is no descriptor. The caller owns `fd`, and keeps it open until `hung_up` is signalled.
 * The port is up once `stale_ns` have passed, and every line begun before that is thrown away. */
void kr_port_attach(kr_port *port, int fd, uint32_t baud, int64_t stale_ns);
void kr_port_report_down(kr_port *port, const char *reason, size_t length);

/* The reader thread. */

/* The descriptor to wait on, or -1, and the time at which to ask again and call kr_port_was_drained.
 *
 * With the ring nearly full, it pauses: a USB board then waits, and nothing is lost. But a UART cannot wait,
 * and would lose bytes unseen. So the pause is short enough to keep up with twice the baud rate, after which
 * the ring refuses whole lines and counts them. */
int kr_port_waits_for(kr_port *port, int64_t *deadline_ns);
/* All that had arrived by this time has been read. True if that brought the port up. */
bool kr_port_was_drained(kr_port *port, int64_t until_ns);
/* Reads once from a descriptor that is ready. If the port has gone, says so and lets the descriptor go. */
void kr_port_read(kr_port *port);
void kr_port_frame(kr_port *port, const char *bytes, size_t count);

#endif
