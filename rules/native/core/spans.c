/* A treap ordered by the low end. Priorities are hashed serials, so every run builds the same tree. */
#include "spans.h"

#include "memory.h"
#include "table.h"

static bool before(const kr_span *a, const kr_span *b)
{
    return a->low != b->low ? a->low < b->low : a->serial < b->serial;
}

static bool outranks(const kr_span *a, const kr_span *b)
{
    return kr_mix(0, a->serial) > kr_mix(0, b->serial);
}

static kr_span *measured(kr_span *span)
{
    span->lowest = span->left ? span->left->lowest : span->low;
    span->highest = span->high;
    if (span->left && span->left->highest > span->highest)
        span->highest = span->left->highest;
    if (span->right && span->right->highest > span->highest)
        span->highest = span->right->highest;
    return span;
}

static void split(kr_span *root, const kr_span *at, kr_span **below, kr_span **above)
{
    if (!root) {
        *below = *above = NULL;
    } else if (before(root, at)) {
        split(root->right, at, &root->right, above);
        *below = measured(root);
    } else {
        split(root->left, at, below, &root->left);
        *above = measured(root);
    }
}

static kr_span *join(kr_span *below, kr_span *above)
{
    if (!below || !above)
        return below ? below : above;
    if (outranks(below, above)) {
        below->right = join(below->right, above);
        return measured(below);
    }
    above->left = join(below, above->left);
    return measured(above);
}

kr_span *kr_spans_add(kr_span *root, kr_span *span)
{
    if (!root || outranks(span, root)) {
        split(root, span, &span->left, &span->right);
        return measured(span);
    }
    kr_span **side = before(span, root) ? &root->left : &root->right;
    *side = kr_spans_add(*side, span);
    return measured(root);
}

kr_span *kr_spans_remove(kr_span *root, kr_span *span)
{
    if (root == span)
        return join(span->left, span->right);
    kr_span **side = before(span, root) ? &root->left : &root->right;
    *side = kr_spans_remove(*side, span);
    return measured(root);
}

KR_NOINLINE bool kr_spans_around(kr_span *root, uint64_t point, bool (*visit)(kr_span *, void *), void *argument)
{
    for (; root && root->lowest <= point && point <= root->highest; root = root->right) {
        if (root->left && !kr_spans_around(root->left, point, visit, argument))
            return false;
        if (root->low <= point && point <= root->high && !visit(root, argument))
            return false;
    }
    return true;
}
