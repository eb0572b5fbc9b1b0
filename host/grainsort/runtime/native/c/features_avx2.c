/* features.c with AVX2. PADDED is a multiple of 16. */
#include <immintrin.h>

#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define STORE(address, value) _mm256_storeu_si256((__m256i *)(address), value)

static inline void scale_four(__m256d features, size_t k, int16_t *codes, __m256d *faults) {
  __m256d units = (features - _mm256_loadu_pd(centre + k)) / _mm256_loadu_pd(reach + k);
  /* Only the top needs a limit: whatever is too low converts to INT32_MIN, and packing saturates. */
  __m256d steps = _mm256_min_pd(units * (double)ONE, _mm256_set1_pd(INT16_MAX));
  __m128i whole = _mm256_cvttpd_epi32(_mm256_floor_pd(steps));
  _mm_storel_epi64((__m128i *)(codes + k), _mm_packs_epi32(whole, whole));
  *faults = _mm256_or_pd(*faults, features - features); /* zero, or NaN */
}

static inline int scale(const double *restrict features, int16_t *restrict codes) {
  enum { REST = FEATURES % 4, WHOLE = FEATURES - REST };
  __m256d faults = _mm256_setzero_pd();
  for (size_t k = 0; k < WHOLE; k += 4) scale_four(_mm256_loadu_pd(features + k), k, codes, &faults);
  if (REST) {
    const double *rest = features + WHOLE;
    __m256d last = {rest[0], REST > 1 ? rest[1] : 0, REST > 2 ? rest[2] : 0, 0};
    scale_four(last, WHOLE, codes, &faults);
  }
  return _mm256_testz_si256((__m256i)faults, (__m256i)faults);
}

/* Eight codes of sixteen kernels, turned so that a vector holds one code of every kernel. */
static inline void transpose(int16_t (*codes)[PADDED], size_t first, __m256i turned[8]) {
  __m256i rows[8], twos[8], fours[8];
  for (int k = 0; k < 8; k++) {
    __m128i low = _mm_loadu_si128((const __m128i *)(codes[k] + first));
    __m128i high = _mm_loadu_si128((const __m128i *)(codes[k + 8] + first));
    rows[k] = _mm256_inserti128_si256(_mm256_castsi128_si256(low), high, 1);
  }
  for (int k = 0; k < 4; k++) {
    twos[k] = _mm256_unpacklo_epi16(rows[2 * k], rows[2 * k + 1]);
    twos[k + 4] = _mm256_unpackhi_epi16(rows[2 * k], rows[2 * k + 1]);
  }
  for (int k = 0; k < 4; k++) {
    int place = k / 2 * 4 + k % 2;
    fours[place] = _mm256_unpacklo_epi32(twos[2 * k], twos[2 * k + 1]);
    fours[place + 2] = _mm256_unpackhi_epi32(twos[2 * k], twos[2 * k + 1]);
  }
  for (int k = 0; k < 4; k++) {
    turned[2 * k] = _mm256_unpacklo_epi64(fours[2 * k], fours[2 * k + 1]);
    turned[2 * k + 1] = _mm256_unpackhi_epi64(fours[2 * k], fours[2 * k + 1]);
  }
}

static inline void take_inputs(int16_t (*restrict codes)[PADDED], int16_t (*restrict inputs)[LANES],
                               int16_t *restrict saturated) {
  const __m256i low = _mm256_set1_epi16(-ONE), high = _mm256_set1_epi16(ONE - 1);
  for (int lane = 0; lane < LANES; lane += 16) {
    __m256i changed = _mm256_setzero_si256(), turned[8];
    for (size_t first = 0; first < FEATURES; first += 8) {
      transpose(codes + lane, first, turned);
      for (size_t k = 0; k < 8; k++) {
        if (first + k >= FEATURES) continue;
        __m256i held = _mm256_min_epi16(_mm256_max_epi16(turned[k], low), high);
        changed |= held ^ turned[k];
        STORE(inputs[first + k] + lane, _mm256_srai_epi16(held, dropped_bits[first + k]));
      }
    }
    STORE(saturated + lane, changed);
  }
}

static inline int32_t count_outside(const int16_t *codes, const int16_t *low, const int16_t *high) {
  uint32_t bytes = 0;
  for (size_t k = 0; k < PADDED; k += 16) {
    __m256i some = LOAD(codes + k);
    __m256i outside = _mm256_cmpgt_epi16(LOAD(low + k), some) | _mm256_cmpgt_epi16(some, LOAD(high + k));
    bytes += (uint32_t)__builtin_popcount((unsigned)_mm256_movemask_epi8(outside));
  }
  return (int32_t)(bytes / 2);
}
