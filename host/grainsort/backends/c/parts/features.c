/* Raw features to codes. Returns 0 if one is not a finite number. */
static inline int scale(const double *restrict features, size_t kernels, int16_t *restrict codes) {
  while (kernels--)
    for (size_t k = 0; k < FEATURES; k++, features++) {
      if (!(*features >= -DBL_MAX && *features <= DBL_MAX)) return 0;
      double steps = (*features - centre[k]) / reach[k] * ONE;
      steps = MIN(MAX(steps, INT16_MIN), INT16_MAX);
      int32_t whole = (int32_t)steps;
      *codes++ = (int16_t)(whole - (whole > steps));
    }
  return 1;
}

/* Turns a block's codes into rows, and cuts each to its input's width. */
static inline void take_inputs(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                               int16_t (*restrict inputs)[LANES]) {
  for (size_t k = 0; k < FEATURES; k++) {
    EACH_LANE rows[k][lane] = codes[lane * FEATURES + k];
    EACH_LANE {
      int16_t held = MAX(rows[k][lane], -ONE);
      inputs[k][lane] = (int16_t)(MIN(held, ONE - 1) >> dropped_bits[k]);
    }
  }
}

/* Flags a kernel that lies outside the model's range, or too far outside its best class's box. */
static inline void gate(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                        const int32_t *restrict best, int16_t *restrict flags) {
  EACH_LANE {
    const int16_t *own = codes + lane * FEATURES;
    const int16_t *low = box_low + best[lane] * FEATURES, *high = box_high + best[lane] * FEATURES;
    int32_t outside = 0;
    for (size_t k = 0; k < FEATURES; k++) outside += (own[k] < low[k]) | (own[k] > high[k]);
    flags[lane] = outside > TOLERANCE ? UNKNOWN : 0;
  }
  for (size_t k = 0; k < FEATURES; k++)
    EACH_LANE flags[lane] |= (rows[k][lane] < -ONE) | (rows[k][lane] >= ONE) ? SATURATED : 0;
}
