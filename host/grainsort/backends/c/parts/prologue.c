#include <float.h>
#include <stddef.h>
#include <stdint.h>

/* Scaling must round as it did in training, or a code could differ by one. */
#if DBL_MANT_DIG != 53 || FLT_EVAL_METHOD == 2 || defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "grainsort needs IEEE 754 doubles, without excess precision or -ffast-math"
#endif
typedef char shifts_round_down[(INT32_C(-3) >> 1) == -2 ? 1 : -1];

/* Each value is a row of LANES integers, one for each kernel of a block. Sums and products are
 * taken unsigned: a partial sum may wrap, but the result is known to fit. */
#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
