#include "overflow.h"

_Static_assert(sizeof(kr_kernel_edge) == 48, "the kernel's layout");

/* Negative if `number` is the earlier one. */
static int32_t distance(uint32_t from, uint32_t number) { return (int32_t)(number - from); }

void kr_numbering_start(kr_numbering *numbering, const uint32_t *offsets, size_t count)
{
    *numbering = (kr_numbering){.input_count = count, .skipped_ns = INT64_MIN};
    for (size_t input = 0; input < count; input++)
        numbering->inputs[input].offset = offsets[input];
}

size_t kr_numbering_input(const kr_numbering *numbering, const kr_kernel_edge *edge)
{
    size_t input = 0;
    while (input < numbering->input_count && numbering->inputs[input].offset != edge->offset)
        input++;
    return input;
}

uint32_t kr_numbering_count(kr_numbering *numbering, const kr_kernel_edge *edge)
{
    int32_t step = distance(numbering->highest_seqno, edge->seqno);
    if (step > 0)
        numbering->highest_seqno = edge->seqno;
    if (step > 1)
        numbering->skipped_ns = (int64_t)edge->stamp_ns;

    size_t input = kr_numbering_input(numbering, edge);
    if (input == numbering->input_count)
        return 0;
    int32_t gap = distance(numbering->inputs[input].line_seqno + 1, edge->line_seqno);
    bool is_news = gap > 0 && !numbering->inputs[input].may_skip;
    numbering->inputs[input].seqno = edge->seqno;
    numbering->inputs[input].line_seqno = edge->line_seqno;
    numbering->inputs[input].may_skip = false;
    return is_news ? (uint32_t)gap : 0;
}

/* Whether `line_seqno` tells all: each line's number was known, and each has a record after the suspects. */
static bool every_line_answers(const kr_numbering *numbering, const kr_kernel_edge *edges, size_t count)
{
    bool has_record[KR_MAX_INPUTS + 1] = {false};
    for (size_t index = count - KR_KERNEL_QUEUE; index < count; index++)
        has_record[kr_numbering_input(numbering, &edges[index])] = true;
    for (size_t input = 0; input < numbering->input_count; input++)
        if (!has_record[input] || numbering->inputs[input].may_skip)
            return false;
    return true;
}

static uint32_t missing_line_seqnos(kr_numbering numbering, const kr_kernel_edge *edges, size_t count)
{
    uint32_t missing = 0;
    for (size_t index = 0; index < count; index++)
        missing += kr_numbering_count(&numbering, &edges[index]);
    return missing;
}

static uint32_t missing_seqnos(kr_numbering numbering, const kr_kernel_edge *edges, size_t count, size_t suspects)
{
    /* Records that were queued after a dropped one can have lower numbers: at most two of each other line, from
     * the run of its thread that was under way and from the one that was due. So look that much further. */
    size_t reach = suspects + 2 * numbering.input_count;
    int32_t span = 0;
    for (size_t index = 0; index < reach && index < count; index++)
        if (distance(numbering.highest_seqno, edges[index].seqno) > span)
            span = distance(numbering.highest_seqno, edges[index].seqno);

    int32_t missing = span;
    for (size_t index = 0; index < count; index++) {
        size_t input = kr_numbering_input(&numbering, &edges[index]);
        int32_t place = distance(numbering.highest_seqno, edges[index].seqno);
        if (input < numbering.input_count && place > 0 && place <= span) {
            missing -= edges[index].seqno != numbering.inputs[input].seqno;
            numbering.inputs[input].seqno = edges[index].seqno;
        }
    }
    return missing > 0 ? (uint32_t)missing : 0;
}

uint32_t kr_overflow_size(const kr_numbering *numbering, const kr_kernel_edge *edges, size_t count, size_t suspects,
                          int64_t queued_until_ns)
{
    uint32_t certain = missing_line_seqnos(*numbering, edges, count);
    if (every_line_answers(numbering, edges, count))
        return certain;
    uint32_t possible = missing_seqnos(*numbering, edges, count, suspects);
    /* A number that was skipped just before the last read may have been a record that was still on its way. */
    if (!possible && numbering->skipped_ns >= queued_until_ns)
        possible = 1;
    return possible > certain ? possible : certain;
}

void kr_overflow_reported(kr_numbering *numbering)
{
    for (size_t input = 0; input < numbering->input_count; input++)
        numbering->inputs[input].may_skip = true;
}
