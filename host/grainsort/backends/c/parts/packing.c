/* The driver's work for each kernel, for any model. spec/records.py lays out the words. */
#include <string.h>

/* `scaling` is a centre and a reach for each feature. Returns 0 if a feature is not finite. */
int grainsort_pack(const char *features, int kernels, int width, const double *scaling,
                   int16_t *codes) {
  while (kernels--) {
    for (const double *pair = scaling; pair < scaling + 2 * width; pair += 2) {
      double feature; /* Python's bytes need not be aligned for it */
      memcpy(&feature, __builtin_assume_aligned(features, 4), sizeof feature);
      features += sizeof feature;
      if (!code_of(feature, pair[0], pair[1], codes++)) return 0;
    }
    if (width % 2) *codes++ = 0;
  }
  return 1;
}

/* `columns` gets `kernels` classes, then as many margins, flags and scores of each class. */
void grainsort_unpack(const uint32_t *records, int kernels, int classes, int64_t *columns) {
  const size_t count = kernels;
  for (const int64_t *end = columns + count; columns < end; columns++) {
    for (int k = 0; k < classes; k++) columns[(3 + k) * count] = (int32_t)*records++;
    columns[count] = *records++;
    columns[0] = *records % (1 << BEST_BITS);
    columns[2 * count] = *records++ >> BEST_BITS;
  }
}
