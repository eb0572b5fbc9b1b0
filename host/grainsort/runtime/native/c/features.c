/* Raw features to codes. Returns 0 if one is not a finite number. */
static inline int scale(const double *restrict features, int16_t *restrict codes) {
  for (size_t k = 0; k < FEATURES; k++) {
    if (!(features[k] >= -DBL_MAX && features[k] <= DBL_MAX)) return 0;
    double steps = (features[k] - centre[k]) / reach[k] * ONE;
    steps = MIN(MAX(steps, INT16_MIN), INT16_MAX);
    int32_t whole = (int32_t)steps;
    codes[k] = (int16_t)(whole - (whole > steps));
  }
  return 1;
}

/* Cuts each code to its input's width, and notes the kernels that saturate. */
static inline void take_inputs(int16_t (*restrict codes)[PADDED], int16_t (*restrict inputs)[LANES],
                               int16_t *restrict saturated) {
  EACH_LANE saturated[lane] = 0;
  for (size_t k = 0; k < FEATURES; k++) {
    EACH_LANE inputs[k][lane] = codes[lane][k];
    EACH_LANE {
      int16_t code = inputs[k][lane], held = (int16_t)MIN(MAX(code, -ONE), ONE - 1);
      saturated[lane] |= code ^ held;
      inputs[k][lane] = (int16_t)(held >> dropped_bits[k]);
    }
  }
}

static inline int32_t count_outside(const int16_t *codes, const int16_t *low, const int16_t *high) {
  int32_t count = 0;
  for (size_t k = 0; k < PADDED; k++) count += (codes[k] < low[k]) | (codes[k] > high[k]);
  return count;
}
