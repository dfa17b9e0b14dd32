#include "feed.h"

#define SHOWN_BYTES 60

static void append(kr_reason *reason, kr_span text)
{
    size_t room = sizeof reason->text - reason->length, length = kr_length(text) < room ? kr_length(text) : room;
    if (length)
        memcpy(reason->text + reason->length, text.start, length);
    reason->length += length;
}

static void say(kr_reason *reason, const char *text) { append(reason, kr_span_of(text)); }

static kr_span text_of(const kr_reason *reason) { return (kr_span){reason->text, reason->text + reason->length}; }

static void start_line(const kr_feed *feed, const char *event, int64_t stamp_ns, kr_writer *writer)
{
    kr_write_stamp(writer, stamp_ns);
    kr_write(writer, event);
    kr_write(writer, ",");
    kr_write_span(writer, feed->name);
}

static void write_reason(const kr_reason *reason, kr_writer *writer)
{
    kr_write(writer, ",");
    kr_write_text_cell(writer, text_of(reason));
}

void kr_feed_announce(const kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    static const char *const events[] = {NULL, "keyrig.FeedUp", "keyrig.FeedSilent", "keyrig.FeedDown"};
    if (feed->state == KR_FEED_STARTING)
        return;
    start_line(feed, events[feed->state], stamp_ns, writer);
    if (feed->state == KR_FEED_DOWN)
        write_reason(&feed->down_reason, writer);
    kr_write(writer, "\n");
}

static void enter(kr_feed *feed, kr_feed_state state, int64_t stamp_ns, kr_writer *writer)
{
    feed->state = state;
    kr_feed_announce(feed, stamp_ns, writer);
}

static void report_losses(kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    start_line(feed, "keyrig.FeedLoss", stamp_ns, writer);
    kr_write(writer, ",");
    kr_write_integer(writer, (int64_t)feed->unreported);
    write_reason(&feed->loss_reason, writer);
    kr_write(writer, "\n");
    feed->unreported = 0;
    feed->next_report_ns = stamp_ns + KR_LOSS_INTERVAL_NS;
}

/* Starts the reason afresh: a report gives that of the latest loss. */
static kr_reason *blame(kr_feed *feed, kr_span why)
{
    feed->loss_reason.length = 0;
    append(&feed->loss_reason, why);
    return &feed->loss_reason;
}

static void quote_line(kr_reason *reason, kr_span line)
{
    say(reason, ": ");
    append(reason, (kr_span){line.start, kr_length(line) > SHOWN_BYTES ? line.start + SHOWN_BYTES : line.end});
    say(reason, kr_length(line) > SHOWN_BYTES ? "..." : "");
}

/* The lost line may have held a newer reading, so rules must hear of it at once. A rule that copies each
 * reading into a variable hears by the event of unknowns. */
static void lose(kr_feed *feed, uint32_t count, int64_t stamp_ns, kr_writer *writer)
{
    static const kr_reading nothing;
    bool had_measurement = feed->kept.known & feed->kept.measured;
    kr_forget_values(&feed->kept, feed->layout.count);
    if (feed->unreported == 0)
        feed->lost_ns = stamp_ns;
    feed->lost += count;
    feed->unreported += count;
    if (!feed->has_reading)
        return;
    feed->has_reading = false;
    report_losses(feed, stamp_ns, writer);
    if (feed->retracts && had_measurement) {
        kr_write_stamp(writer, stamp_ns);
        kr_write_event(writer, &feed->layout, (kr_span){0}, &nothing, &feed->kept, stamp_ns);
    }
}

void kr_feed_overflowed(kr_feed *feed, uint32_t count, int64_t stamp_ns, kr_writer *writer)
{
    if (count) {
        blame(feed, kr_span_of("lines came faster than they could be used"));
        lose(feed, count, stamp_ns, writer);
    }
}

static void observe(const kr_feed *feed, kr_span line, kr_line_kind outcome, kr_span detail)
{
    if (feed->hooks.observe)
        feed->hooks.observe(feed->layout.context, line, outcome, detail);
}

static void lose_line(kr_feed *feed, kr_span line, int64_t stamp_ns, kr_writer *writer)
{
    observe(feed, line, KR_FAILURE, text_of(&feed->loss_reason));
    lose(feed, 1, stamp_ns, writer);
}

/* A failure takes the place of a reading, so it is a remark more than the rounds before it had. */
static bool is_routine(kr_feed *feed)
{
    feed->remarks_in_round++;
    for (size_t round = 0; round < KR_ROUNDS_FOR_ROUTINE; round++)
        if (feed->past_remarks[round] < feed->remarks_in_round)
            return false;
    return true;
}

static void follow_rounds(kr_feed *feed, uint64_t given)
{
    if (given & feed->given_in_round) {
        memmove(feed->past_remarks + 1, feed->past_remarks, sizeof feed->past_remarks - sizeof *feed->past_remarks);
        feed->past_remarks[0] = feed->remarks_in_round;
        feed->given_in_round = 0;
    }
    if (!feed->given_in_round)
        feed->remarks_in_round = 0;
    feed->given_in_round |= given;
}

static void deliver(kr_feed *feed, kr_span line, const kr_reading *reading, int64_t stamp_ns, kr_writer *writer)
{
    static const char *const types[] = {"true or false", "a whole number", "a number"};
    /* Told later, these losses would put this reading in doubt. */
    if (feed->unreported)
        report_losses(feed, stamp_ns, writer);
    size_t length_before = writer->length;
    kr_feed_state state_before = feed->state;
    uint64_t known_before = feed->kept.known, withheld_before = feed->kept.withheld;
    if (feed->state != KR_FEED_UP)
        enter(feed, KR_FEED_UP, stamp_ns, writer);
    kr_write_stamp(writer, stamp_ns);
    size_t event_start = writer->length;
    const kr_field *misfit = kr_write_event(writer, &feed->layout, kr_trim(line), reading, &feed->kept, stamp_ns);
    if (feed->kept.withheld != withheld_before)
        feed->hooks.withheld(feed->layout.context, feed->kept.withheld);
    if (misfit) {
        writer->length = length_before;
        feed->state = state_before;
        feed->kept.known = known_before;
        kr_reason *reason = blame(feed, kr_span_of("expected "));
        say(reason, types[misfit->type]);
        say(reason, " for ");
        append(reason, misfit->name);
        quote_line(reason, kr_trim(line));
        lose_line(feed, line, stamp_ns, writer);
        return;
    }
    feed->delivered++;
    feed->has_reading = true;
    feed->heard_ns = stamp_ns;
    follow_rounds(feed, reading->given);
    if (!writer->out_of_memory)
        observe(feed, line, KR_READING, (kr_span){writer->bytes + event_start, writer->bytes + writer->length - 1});
}

static void accept_line(kr_feed *feed, kr_span line, int64_t stamp_ns, kr_writer *writer)
{
    if (!kr_is_text(line)) {
        blame(feed, kr_span_of("bytes that are not UTF-8 text: check that the baud rate is the sketch's"));
        lose_line(feed, line, stamp_ns, writer);
        return;
    }
    kr_meaning meaning;
    meaning.kind = KR_OTHER;
    meaning.reason = kr_span_of("the line is blank");
    if (kr_length(kr_trim(line)))
        feed->hooks.read(feed->layout.context, line, &meaning);
    if (meaning.kind == KR_READING) {
        deliver(feed, line, &meaning.reading, stamp_ns, writer);
    } else if (meaning.kind == KR_OTHER || (meaning.kind == KR_REMARK && (is_routine(feed) || !feed->has_reading))) {
        feed->skipped++;
        observe(feed, line, KR_OTHER, meaning.reason);
    } else {
        quote_line(blame(feed, meaning.reason), kr_trim(line));
        append(&feed->loss_reason, meaning.remedy);
        lose_line(feed, line, stamp_ns, writer);
    }
}

/* The board may be another, or have another sketch. */
static void start_afresh(kr_feed *feed)
{
    feed->kept = (kr_kept){0};
    feed->has_reading = false;
    feed->given_in_round = 0;
    memset(feed->past_remarks, 0, sizeof feed->past_remarks);
    feed->hooks.opened(feed->layout.context);
}

void kr_feed_accept(kr_feed *feed, const kr_message *message, int64_t stamp_ns, kr_writer *writer)
{
    kr_span text = {message->text, message->text + message->length};
    switch (message->kind) {
    case KR_LINE:
        accept_line(feed, text, stamp_ns, writer);
        break;
    case KR_LINE_WITHOUT_END:
        blame(feed, kr_span_of("the port went away in the middle of a line"));
        lose(feed, 1, stamp_ns, writer);
        break;
    case KR_LINE_TOO_LONG:
        blame(feed, kr_span_of("no line end in 1024 bytes: check the baud rate, and that the sketch uses println"));
        lose(feed, 1, stamp_ns, writer);
        break;
    case KR_PORT_UP:
        start_afresh(feed);
        feed->heard_ns = stamp_ns;
        enter(feed, KR_FEED_UP, stamp_ns, writer);
        break;
    case KR_PORT_DOWN:
        if (feed->unreported)
            report_losses(feed, stamp_ns, writer);
        feed->down_reason.length = 0;
        append(&feed->down_reason, text);
        enter(feed, KR_FEED_DOWN, stamp_ns, writer);
        break;
    }
}

static int64_t report_deadline(const kr_feed *feed)
{
    return feed->unreported ? kr_later(feed->lost_ns, feed->next_report_ns) : KR_NEVER;
}

int64_t kr_feed_deadline(const kr_feed *feed)
{
    return kr_earlier(report_deadline(feed), feed->state == KR_FEED_UP ? feed->heard_ns + feed->layout.silent_ns : KR_NEVER);
}

void kr_feed_expire(kr_feed *feed, int64_t stamp_ns, kr_writer *writer)
{
    if (report_deadline(feed) <= stamp_ns)
        report_losses(feed, stamp_ns, writer);
    else
        enter(feed, KR_FEED_SILENT, stamp_ns, writer);
}
