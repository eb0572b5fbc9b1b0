/* Raw features to codes. Returns 0 if one is not a finite number. */
static inline int scale(const double *restrict features, size_t kernels, int16_t *restrict codes) {
  while (kernels--)
    for (size_t k = 0; k < FEATURES; k++)
      if (!code_of(*features++, centre[k], reach[k], codes++)) return 0;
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

#if AXES
static inline int outside_ellipsoid(const int16_t *restrict codes, int32_t best) {
  const int16_t *weights = axis_weights + best * FEATURES * AXES;
  const int16_t *centres = axis_centre + best * FEATURES, *shifts = axis_shift + best * FEATURES;
  int32_t sums[AXES] = {0}, distance = 0;
  for (size_t k = 0; k < FEATURES; k++) {
    int32_t offset = ((int32_t)codes[k] - centres[k]) >> shifts[k];
    offset = MIN(MAX(offset, -MAX_OFFSET - 1), MAX_OFFSET);
    for (size_t axis = 0; axis < AXES; axis++) sums[axis] += offset * *weights++;
  }
  for (size_t axis = 0; axis < AXES; axis++) {
    const int32_t steps = MIN(MAX(sums[axis] >> STEP_SHIFT, -RADIUS - 1), RADIUS);
    distance += steps * (steps + 1);
  }
  return distance >= RADIUS * RADIUS;
}
#endif

/* Flags a kernel that lies outside the model's range, or outside its best class's gate. */
static inline void gate(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                        const int32_t *restrict best, int16_t *restrict flags) {
  EACH_LANE {
    const int16_t *own = codes + lane * FEATURES;
    const int16_t *low = box_low + best[lane] * FEATURES, *high = box_high + best[lane] * FEATURES;
    int32_t outside = 0;
    for (size_t k = 0; k < FEATURES; k++) outside += (own[k] < low[k]) | (own[k] > high[k]);
    flags[lane] = outside > TOLERANCE ? UNKNOWN : 0;
#if AXES
    flags[lane] |= outside_ellipsoid(own, best[lane]) ? UNKNOWN : 0;
#endif
  }
  for (size_t k = 0; k < FEATURES; k++)
    EACH_LANE flags[lane] |= (rows[k][lane] < -ONE) | (rows[k][lane] >= ONE) ? SATURATED : 0;
}
