/* features.c with AVX2. It may touch up to fifteen codes past the last kernel's. */
#include <immintrin.h>

#define LOAD(address) _mm256_loadu_si256((const __m256i *)(address))
#define LOAD_TWICE(address) (__m256i) _mm256_broadcast_ps((const __m128 *)(address))
#define STORE(address, value) _mm256_storeu_si256((__m256i *)(address), value)
#define WORDS(value) _mm256_set1_epi16(value)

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

/* The gate's constants have SLOTS entries for each feature, one for each class. A shuffle reads
 * eight of them, and gives zero for a kernel whose class is in another group. */
enum { GROUPS = (CLASSES + 7) / 8, SLOTS = 8 * GROUPS };

static inline __m256i of_class(const void *table, const __m256i picks[GROUPS]) {
  __m256i own = _mm256_setzero_si256();
  for (int group = 0; group < GROUPS; group++)
    own |= _mm256_shuffle_epi8(LOAD_TWICE((const int16_t *)table + 8 * group), picks[group]);
  return own;
}

#if AXES
/* Two features' offsets from their centres, as unsigned bytes side by side. AVX2 cannot shift
 * 16-bit lanes apart, so it multiplies. */
static inline __m256i offset_pairs(int16_t (*restrict rows)[LANES], int lane, size_t pair,
                                   const __m256i picks[GROUPS]) {
  static const int8_t places[16] = {0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15};
  __m256i offsets[2];
  for (int i = 0; i < 2; i++) {
    const size_t k = MIN(2 * pair + i, FEATURES - 1);
    offsets[i] = _mm256_subs_epi16(LOAD(rows[k] + lane), of_class(axis_centre + k * SLOTS, picks));
    offsets[i] = _mm256_mulhi_epi16(offsets[i], of_class(axis_gain + k * SLOTS, picks));
  }
  const __m256i bytes = _mm256_packs_epi16(offsets[0], offsets[1]) ^ _mm256_set1_epi8(INT8_MIN);
  return _mm256_shuffle_epi8(bytes, LOAD_TWICE(places));
}

/* A mask of the sixteen kernels that lie outside their ellipsoids. The sum over a run of RUN_PAIRS
 * pairs fits in 16 bits, once `axis_bias` has made up for the unsigned offsets.
 * The weights come as [pair][axis][class][2]. */
static inline __m256i outside_ellipsoids(int16_t (*restrict rows)[LANES], int lane,
                                         const __m256i picks[GROUPS]) {
  enum { PAIRS = (FEATURES + 1) / 2 };
  __m256i low[AXES] = {{0}}, high[AXES] = {{0}}, distance = _mm256_setzero_si256();
  for (size_t first = 0; first < PAIRS; first += RUN_PAIRS) {
    __m256i sums[AXES];
    for (int axis = 0; axis < AXES; axis++)
      sums[axis] = of_class(axis_bias + (first / RUN_PAIRS * AXES + axis) * SLOTS, picks);
#pragma GCC unroll 1
    for (size_t pair = first; pair < MIN(first + RUN_PAIRS, (size_t)PAIRS); pair++) {
      const __m256i offsets = offset_pairs(rows, lane, pair, picks);
      for (int axis = 0; axis < AXES; axis++) {
        const __m256i weights = of_class(axis_weights + 2 * (pair * AXES + axis) * SLOTS, picks);
        sums[axis] = _mm256_add_epi16(sums[axis], _mm256_maddubs_epi16(offsets, weights));
      }
    }
    for (int axis = 0; axis < AXES; axis++) {
      const __m256i signs = _mm256_srai_epi16(sums[axis], 15);
      low[axis] = _mm256_add_epi32(low[axis], _mm256_unpacklo_epi16(sums[axis], signs));
      high[axis] = _mm256_add_epi32(high[axis], _mm256_unpackhi_epi16(sums[axis], signs));
    }
  }
  for (int axis = 0; axis < AXES; axis++) {
    __m256i steps = _mm256_srai_epi16(_mm256_packs_epi32(low[axis], high[axis]), STEP_SHIFT);
    steps = _mm256_min_epi16(steps ^ _mm256_srai_epi16(steps, 15), WORDS(RADIUS));
    const __m256i square = _mm256_mullo_epi16(steps, _mm256_add_epi16(steps, WORDS(1)));
    distance = _mm256_add_epi16(distance, square);
  }
  return _mm256_cmpgt_epi16(distance, WORDS(RADIUS * RADIUS - 1));
}
#endif

static inline void gate(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                        const int32_t *restrict best, int16_t *restrict flags) {
  (void)codes;
  for (int lane = 0; lane < LANES; lane += 16) {
    __m256i classes = _mm256_packs_epi32(LOAD(best + lane), LOAD(best + lane + 8)), picks[GROUPS];
    classes = _mm256_permute4x64_epi64(classes, 0xD8);
    for (int group = 0; group < GROUPS; group++) {
      const __m256i elsewhere = ~_mm256_cmpeq_epi16(_mm256_srli_epi16(classes, 3), WORDS(group));
      picks[group] = _mm256_mullo_epi16(classes & WORDS(7), WORDS(0x202)) | WORDS(0x100) | elsewhere;
    }
    __m256i outside = _mm256_setzero_si256(), offsets = outside;
    for (size_t k = 0; k < FEATURES; k++) {
      const __m256i code = LOAD(rows[k] + lane);
      const __m256i above = _mm256_sub_epi16(code, of_class(box_low + k * SLOTS, picks));
      const __m256i beyond = _mm256_subs_epu16(above, of_class(box_span + k * SLOTS, picks));
      outside = _mm256_add_epi16(outside, _mm256_min_epu16(beyond, WORDS(1)));
      offsets |= _mm256_add_epi16(code, WORDS(ONE));
    }
    __m256i unknown = _mm256_cmpgt_epi16(outside, WORDS(TOLERANCE));
#if AXES
    unknown |= outside_ellipsoids(rows, lane, picks);
#endif
    const __m256i saturated = ~_mm256_cmpeq_epi16(offsets & WORDS(-2 * ONE), WORDS(0));
    STORE(flags + lane, (unknown & WORDS(UNKNOWN)) | (saturated & WORDS(SATURATED)));
  }
}
typedef char counts_fit[FEATURES <= INT16_MAX ? 1 : -1];
