/* A thread that reads and parses a file ahead of whoever judges its blocks. */
#ifndef KR_AHEAD_H
#define KR_AHEAD_H

#include "parser.h"

typedef struct kr_ahead kr_ahead;

/* Goes on from what is left unparsed in `rest`. The descriptor must be a file's, so that no read waits.
 * The parser and `rest` are the thread's until kr_ahead_stop. NULL if there is no memory or no thread. */
kr_ahead *kr_ahead_start(kr_parser *parser, kr_block *rest, int descriptor);

/* Hands back the block before, and waits for the next. NULL at the end, and after a block with a fault. */
kr_block *kr_ahead_next(kr_ahead *ahead);

/* Ends the thread and frees it. At the end of the file, a last line with no newline is left in `rest`.
 * Returns the errno of what failed, or 0. */
int kr_ahead_stop(kr_ahead *ahead);

#endif
