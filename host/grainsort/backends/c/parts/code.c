/* A raw feature's code. Returns 0 if the feature is not a finite number. */
static inline int code_of(double feature, double centre, double reach, int16_t *code) {
  double steps = (feature - centre) / reach * ONE;
  if (steps > INT16_MIN && steps < INT16_MAX) {
    int32_t whole = (int32_t)steps;
    *code = (int16_t)(whole - (whole > steps));
    return 1;
  }
  *code = steps < 0 ? INT16_MIN : INT16_MAX;
  return feature >= -DBL_MAX && feature <= DBL_MAX;
}
