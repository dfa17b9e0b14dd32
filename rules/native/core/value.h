/* Comparing and hashing field values. */
#ifndef KR_VALUE_H
#define KR_VALUE_H

#include <stdbool.h>

#include "record.h"

/* Ordered so that AND is the least of its operands, and OR the greatest. */
typedef enum { KR_FALSE, KR_UNKNOWN, KR_TRUE } kr_truth;

typedef enum { KR_EQ, KR_NE, KR_LT, KR_LE, KR_GT, KR_GE, KR_IS_NULL, KR_NOT_NULL } kr_op;

typedef struct {
    kr_value value;
    uint8_t field, op;
} kr_test;

/* A set of field positions, one bit each. */
typedef uint64_t kr_fields;

static inline kr_value kr_integer(int64_t integer)
{
    return (kr_value){.integer = integer, .kind = KR_INTEGER};
}

static inline kr_value kr_real(double real)
{
    return (kr_value){.real = real, .kind = KR_REAL};
}

static inline bool kr_is_nan(const kr_value *value)
{
    return value->kind == KR_REAL && value->real != value->real;
}

/* Unknown if either is null. Text is ordered by its bytes, which is the order of code points. */
kr_truth kr_compare(const kr_value *left, kr_op op, const kr_value *right);

bool kr_tests_pass(const kr_test *tests, size_t count, const kr_value *values);

/* Sameness as a key: null is the same as null, and NaN as NaN. */
bool kr_same(const kr_value *left, const kr_value *right);
/* Values of one kind and length, other than text of more than 8 bytes, are the same if this is. */
uint64_t kr_word(const kr_value *value);
uint64_t kr_hash(uint64_t seed, const kr_value *value);

/* Never falls as the value rises, among values of one kind. Texts that begin alike may share one. */
uint64_t kr_rank(const kr_value *value);

#endif
