/* A dense layer of 16-bit operands and 32-bit sums, four products an instruction.
 * `weights` has a row for each output, padded with zero to an even length. */
#include <arm_neon.h>

static inline void dense(size_t inputs, size_t outputs, int16_t (*x)[LANES], const int16_t *weights,
                         const int32_t *bias, int32_t (*sums)[LANES]) {
  for (size_t output = 0; output < outputs; output++, weights += inputs + inputs % 2) {
    int32x4_t total[LANES / 4];
    for (int four = 0; four < LANES / 4; four++) total[four] = vdupq_n_s32(bias[output]);
    for (size_t k = 0; k < inputs; k++) {
      int16x4_t weight = vld1_dup_s16(weights + k);
      for (int four = 0; four < LANES / 4; four += 2) {
        int16x8_t eight = vld1q_s16(x[k] + 4 * four);
        total[four] = vmlal_s16(total[four], vget_low_s16(eight), weight);
        total[four + 1] = vmlal_s16(total[four + 1], vget_high_s16(eight), weight);
      }
    }
    for (int four = 0; four < LANES / 4; four++) vst1q_s32(sums[output] + 4 * four, total[four]);
  }
}
