/* features.c with AVX2. It may touch up to fifteen codes past the last kernel's. */
#include <immintrin.h>

#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define LOAD_TWICE(address) (__m256i) _mm256_broadcast_ps((const __m128 *)(address))
#define STORE(address, value) _mm256_storeu_si256((__m256i *)(address), value)

/* Sixteen features from feature k on. The constants repeat, so they may span kernels. */
static int scale_exactly(const double *features, size_t k, int16_t *codes) {
  __m256d faults = _mm256_setzero_pd();
  for (int i = 0; i < 16; i += 4) {
    __m256d raw = _mm256_loadu_pd(features + i);
    __m256d units = (raw - _mm256_loadu_pd(centre + k + i)) / _mm256_loadu_pd(reach + k + i);
    /* Only the top needs a limit: what is too low converts to INT32_MIN, and packing saturates. */
    __m256d steps = _mm256_min_pd(units * (double)ONE, _mm256_set1_pd(INT16_MAX));
    __m128i whole = _mm256_cvttpd_epi32(_mm256_floor_pd(steps));
    _mm_storel_epi64((__m128i *)(codes + i), _mm_packs_epi32(whole, whole));
    faults = _mm256_or_pd(faults, raw - raw); /* zero, or NaN */
  }
  return !_mm256_movemask_pd(_mm256_cmp_pd(faults, faults, _CMP_UNORD_Q));
}

/* The same with no division: `gain` gives a code with 16 fraction bits. Its rounding can change
 * the code only if the fraction comes out as zero, as it also does for whatever overflows or is no
 * number. Returns 0 in that case. */
static inline int scale_quickly(const double *features, size_t k, int16_t *codes) {
  __m128i fine[4];
  for (int i = 0; i < 4; i++) {
    __m256d offset = _mm256_loadu_pd(features + 4 * i) - _mm256_loadu_pd(centre + k + 4 * i);
    fine[i] = _mm256_cvtpd_epi32(offset * _mm256_loadu_pd(gain + k + 4 * i));
  }
  __m256i a = _mm256_inserti128_si256(_mm256_castsi128_si256(fine[0]), fine[2], 1);
  __m256i b = _mm256_inserti128_si256(_mm256_castsi128_si256(fine[1]), fine[3], 1);
  STORE(codes, _mm256_packs_epi32(_mm256_srai_epi32(a, 16), _mm256_srai_epi32(b, 16)));
  __m256i zeros = _mm256_cmpeq_epi16(_mm256_min_epu16(a, b), _mm256_setzero_si256());
  return !(_mm256_movemask_epi8(zeros) & 0x33333333);
}

static inline int scale(const double *restrict features, size_t kernels, int16_t *restrict codes) {
  size_t left = kernels * FEATURES, k = 0;
  for (; left >= 16; left -= 16, features += 16, codes += 16) {
    /* A large batch comes from memory, so fetch ahead. */
    __builtin_prefetch((const void *)((uintptr_t)features + 2048));
    __builtin_prefetch((const void *)((uintptr_t)features + 2048 + 64));
    if (!scale_quickly(features, k, codes) && !scale_exactly(features, k, codes)) return 0;
    k += 16 % FEATURES;
    if (k >= FEATURES) k -= FEATURES;
  }
  if (!left) return 1;
  double last[16] = {0};
  __builtin_memcpy(last, features, left * sizeof *last);
  return scale_exactly(last, k, codes);
}

/* Eight codes of sixteen kernels, turned so that a vector holds one code of every kernel. */
static inline void transpose(const int16_t *codes, __m256i turned[8]) {
  __m256i rows[8], twos[8], fours[8];
  for (int k = 0; k < 8; k++) {
    __m128i low = _mm_loadu_si128((const __m128i *)(codes + k * FEATURES));
    __m128i high = _mm_loadu_si128((const __m128i *)(codes + (k + 8) * FEATURES));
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

static inline void take_inputs(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                               int16_t (*restrict inputs)[LANES]) {
  const __m256i low = _mm256_set1_epi16(-ONE), high = _mm256_set1_epi16(ONE - 1);
  for (int lane = 0; lane < LANES; lane += 16) {
    __m256i turned[8];
#pragma GCC unroll 4
    for (size_t first = 0; first < FEATURES; first += 8) {
      transpose(codes + lane * FEATURES + first, turned);
      for (size_t k = 0; k < 8; k++) {
        if (first + k >= FEATURES) continue;
        __m256i held = _mm256_min_epi16(_mm256_max_epi16(turned[k], low), high);
        STORE(rows[first + k] + lane, turned[k]);
        STORE(inputs[first + k] + lane, _mm256_srai_epi16(held, dropped_bits[first + k]));
      }
    }
  }
}

#if AXES
/* A kernel's steps along all axes. Each class has a multiple of sixteen features, and its weights
 * come as [pair of features][8 axes][2]. AVX2 cannot shift 16-bit lanes apart, so it multiplies. */
static inline __m256i axis_steps(const int16_t *codes, int32_t best) {
  enum { PADDED = (FEATURES + 15) / 16 * 16 };
  const int16_t *weights = axis_weights + best * PADDED * 8;
  int32_t pairs[PADDED / 2];
  for (int k = 0; k < PADDED; k += 16) {
    __m256i offsets = _mm256_subs_epi16(LOAD(codes + k), LOAD(axis_centre + best * PADDED + k));
    offsets = _mm256_mulhi_epi16(offsets, LOAD(axis_gain + best * PADDED + k));
    offsets = _mm256_max_epi16(offsets, _mm256_set1_epi16(-MAX_OFFSET - 1));
    STORE(pairs + k / 2, _mm256_min_epi16(offsets, _mm256_set1_epi16(MAX_OFFSET)));
  }
  __asm__("" : "+m"(pairs)); /* a broadcast from memory is cheaper than one from a register */
  __m256i sums = _mm256_setzero_si256();
  for (int k = 0; k < (FEATURES + 1) / 2; k++) {
    __m256i terms = _mm256_madd_epi16(_mm256_set1_epi32(pairs[k]), LOAD(weights + 16 * k));
    sums = _mm256_add_epi32(sums, terms);
  }
  return _mm256_srai_epi32(sums, STEP_SHIFT);
}

/* A mask of the sixteen kernels that lie outside their ellipsoids. */
static inline __m256i outside_ellipsoids(const int16_t *codes, const int32_t *best) {
  __m256i parts[8]; /* four partial sums of kernel k, then four of kernel k + 8 */
  for (int k = 0; k < 8; k++) {
    __m256i steps = _mm256_packs_epi32(axis_steps(codes + k * FEATURES, best[k]),
                                       axis_steps(codes + (k + 8) * FEATURES, best[k + 8]));
    steps = _mm256_permute4x64_epi64(steps, 0xD8);
    steps = _mm256_min_epi16(steps ^ _mm256_srai_epi16(steps, 15), _mm256_set1_epi16(RADIUS));
    parts[k] = _mm256_madd_epi16(steps, _mm256_add_epi16(steps, _mm256_set1_epi16(1)));
  }
  const __m256i ones = _mm256_set1_epi16(1);
  for (int count = 4; count > 1; count /= 2)
    for (int k = 0; k < count; k++)
      parts[k] = _mm256_madd_epi16(_mm256_packs_epi32(parts[2 * k], parts[2 * k + 1]), ones);
  __m256i distances = _mm256_packs_epi32(parts[0], parts[1]);
  return _mm256_cmpgt_epi16(distances, _mm256_set1_epi16(RADIUS * RADIUS - 1));
}
#endif

/* The boxes come as [group][feature][8 classes], so that one shuffle fetches sixteen limits. */
static inline void gate(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                        const int32_t *restrict best, int16_t *restrict flags) {
  (void)codes;
  for (int lane = 0; lane < LANES; lane += 16) {
    __m256i classes = _mm256_packs_epi32(LOAD(best + lane), LOAD(best + lane + 8));
    classes = _mm256_permute4x64_epi64(classes, 0xD8);
    __m256i picks = _mm256_mullo_epi16(classes & _mm256_set1_epi16(7), _mm256_set1_epi16(0x202));
    picks |= _mm256_set1_epi16(0x100);
    __m256i outside = _mm256_setzero_si256(), offsets = outside;
    for (int group = 0; group < (CLASSES + 7) / 8; group++) {
      __m256i count = _mm256_setzero_si256();
      for (size_t k = 0; k < FEATURES; k++) {
        size_t box = 8 * (group * FEATURES + k);
        __m256i low = _mm256_shuffle_epi8(LOAD_TWICE(box_low + box), picks);
        __m256i high = _mm256_shuffle_epi8(LOAD_TWICE(box_high + box), picks);
        __m256i code = LOAD(rows[k] + lane);
        offsets |= _mm256_add_epi16(code, _mm256_set1_epi16(ONE));
        __m256i beyond = _mm256_cmpgt_epi16(low, code) | _mm256_cmpgt_epi16(code, high);
        count = _mm256_sub_epi16(count, beyond);
      }
      __m256i groups = _mm256_srli_epi16(classes, 3);
      outside |= count & _mm256_cmpeq_epi16(groups, _mm256_set1_epi16(group));
    }
    __m256i unknown = _mm256_cmpgt_epi16(outside, _mm256_set1_epi16(TOLERANCE));
#if AXES
    unknown |= outside_ellipsoids(codes + lane * FEATURES, best + lane);
#endif
    __m256i excess = offsets & _mm256_set1_epi16(-2 * ONE);
    __m256i saturated = ~_mm256_cmpeq_epi16(excess, _mm256_setzero_si256());
    STORE(flags + lane,
          (unknown & _mm256_set1_epi16(UNKNOWN)) | (saturated & _mm256_set1_epi16(SATURATED)));
  }
}
typedef char counts_fit[FEATURES <= INT16_MAX ? 1 : -1];
