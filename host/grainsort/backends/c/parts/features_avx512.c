/* features.c with AVX-512, where a register holds one code of all 32 kernels of a block.
 * It may read up to seven codes past the last kernel's. */
#include <immintrin.h>

#define SCALES_BLOCKS
#define INLINE static inline __attribute__((always_inline))
#define ROUND_DOWN (_MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC)
#define DOUBLES(value) _mm512_set1_pd(value)
#define WORDS(value) _mm512_set1_epi16(value)

/* Takes eight codes of kernels k, k + 8, k + 16 and k + 24 in `eights[k]`, and stores them. */
INLINE void store_rows(const __m512i eights[8], size_t first, size_t count,
                       int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
  __m512i twos[8], fours[8];
  for (int k = 0; k < 4; k++) {
    twos[k] = _mm512_unpacklo_epi16(eights[2 * k], eights[2 * k + 1]);
    twos[k + 4] = _mm512_unpackhi_epi16(eights[2 * k], eights[2 * k + 1]);
  }
  for (int k = 0; k < 4; k++) {
    int place = k / 2 * 4 + k % 2;
    fours[place] = _mm512_unpacklo_epi32(twos[2 * k], twos[2 * k + 1]);
    fours[place + 2] = _mm512_unpackhi_epi32(twos[2 * k], twos[2 * k + 1]);
  }
  for (size_t k = 0; k < count; k++) {
    __m512i row = k % 2 ? _mm512_unpackhi_epi64(fours[k - 1], fours[k])
                        : _mm512_unpacklo_epi64(fours[k], fours[k + 1]);
    __m512i held = _mm512_min_epi16(_mm512_max_epi16(row, WORDS(-ONE)), WORDS(ONE - 1));
    _mm512_storeu_si512(rows[first + k], row);
    _mm512_storeu_si512(inputs[first + k], _mm512_srai_epi16(held, dropped_bits[first + k]));
  }
}

INLINE void take_eight_codes(const int16_t *codes, size_t first, size_t count,
                             int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
  __m512i eights[8];
  for (int k = 0; k < 8; k++) {
#define OF_KERNEL(later) _mm_loadu_si128((const __m128i *)(codes + (k + later) * FEATURES + first))
    eights[k] = _mm512_inserti32x4(_mm512_castsi128_si512(OF_KERNEL(0)), OF_KERNEL(8), 1);
    eights[k] = _mm512_inserti32x4(eights[k], OF_KERNEL(16), 2);
    eights[k] = _mm512_inserti32x4(eights[k], OF_KERNEL(24), 3);
  }
  store_rows(eights, first, count, rows, inputs);
}

static inline void take_inputs(const int16_t *restrict codes, int16_t (*restrict rows)[LANES],
                               int16_t (*restrict inputs)[LANES]) {
  for (size_t k = 0; k + 8 <= FEATURES; k += 8) take_eight_codes(codes, k, 8, rows, inputs);
  take_eight_codes(codes, FEATURES / 8 * 8, FEATURES % 8, rows, inputs);
}

/* The double 2 + (steps + 2^15) / 2^19 has four words. From the top, they are TOP, the code plus
 * 2^15, and the fraction. This takes sixteen codes, then the first words of their fractions. */
enum { TOP = 0x4000 };
INLINE __m512i words_of(const __m512d sums[2]) {
  static const int16_t places[32] = {2, 6, 10, 14, 18, 22, 26, 30, 34, 38, 42, 46, 50, 54, 58, 62,
                                     1, 5, 9,  13, 17, 21, 25, 29, 33, 37, 41, 45, 49, 53, 57, 61};
  return _mm512_permutex2var_epi16((__m512i)sums[0], _mm512_loadu_si512(places), (__m512i)sums[1]);
}

INLINE __m512i codes_of(const __m512d sums[4]) {
  return _mm512_shuffle_i64x2(words_of(sums), words_of(sums + 2), 0x44) ^ WORDS(INT16_MIN);
}

/* Up to eight features from `first` on. Returns 0 if one is not a finite number. */
static __attribute__((noinline)) int
scale_exactly(const double *features, size_t kernels, size_t first, size_t count,
              int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
  const __m512d centres = _mm512_loadu_pd(centre + first), reaches = _mm512_loadu_pd(reach + first);
  __m512i eights[8], faults = _mm512_setzero_si512();
#pragma GCC unroll 1
  for (size_t k = 0; k < 8; k++) {
    __m512d sums[4];
    for (int i = 0; i < 4; i++) {
      const double *own = features + MIN(k + 8 * i, kernels - 1) * FEATURES + first;
      const __m512d raw = _mm512_maskz_loadu_pd((1 << count) - 1, own);
      __m512d steps = (raw - centres) / reaches * (double)ONE;
      steps = _mm512_max_pd(_mm512_min_pd(steps, DOUBLES(INT16_MAX)), DOUBLES(INT16_MIN));
      sums[i] = _mm512_fmadd_round_pd(steps, DOUBLES(0x1p-19), DOUBLES(2 + 0x1p-4), ROUND_DOWN);
      faults |= (__m512i)(raw - raw); /* zero, or NaN */
    }
    eights[k] = codes_of(sums);
  }
  store_rows(eights, first, count, rows, inputs);
  return !_mm512_test_epi64_mask(faults, faults);
}

/* The same for a whole block, with one rounded product. tables.py keeps its error so small that a
 * code can be wrong only if the fraction's first word is zero. Returns 0 then, and also if a top
 * word has a bit besides TOP, as every number out of range but zero has. */
INLINE int scale_quickly(const double *features, size_t first, size_t count,
                         int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
  const __m512d starts = _mm512_loadu_pd(start + first), gains = _mm512_loadu_pd(gain + first);
  __m512i eights[8], least = WORDS(-1), bits = _mm512_setzero_si512();
  uintptr_t ahead = (uintptr_t)features + LANES * (FEATURES + first) * sizeof(double);
#pragma GCC unroll 8
  for (int k = 0; k < 8; k++) {
    __m512d sums[4];
    for (int i = 0; i < 4; i++, ahead += count * sizeof(double)) {
      const double *own = features + (k + 8 * i) * FEATURES + first;
      sums[i] = _mm512_fmadd_pd(_mm512_maskz_loadu_pd((1 << count) - 1, own), gains, starts);
      if (!AXES) __builtin_prefetch((const void *)ahead);
    }
    for (int i = 0; i < 4; i += 2) {
      least = _mm512_min_epu16(least, words_of(sums + i));
      bits = _mm512_ternarylogic_epi64(bits, (__m512i)sums[i], (__m512i)sums[i + 1], 0xFE); /* or */
    }
    eights[k] = codes_of(sums);
  }
  store_rows(eights, first, count, rows, inputs);
  const __m512i other_bits = _mm512_slli_epi64(WORDS(~TOP), 48);
  return !(_mm512_testn_epi16_mask(least, least) | _mm512_test_epi64_mask(bits, other_bits));
}

INLINE int scale_eight(const double *features, size_t kernels, size_t first, size_t count,
                       int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
  return !count || (kernels == LANES && scale_quickly(features, first, count, rows, inputs)) ||
         scale_exactly(features, kernels, first, count, rows, inputs);
}

/* `scale` and `take_inputs` in one. */
static inline int scale_block(const double *features, size_t kernels,
                              int16_t (*restrict rows)[LANES], int16_t (*restrict inputs)[LANES]) {
#pragma GCC unroll 1
  for (size_t k = 0; k + 8 <= FEATURES; k += 8)
    if (!scale_eight(features, kernels, k, 8, rows, inputs)) return 0;
  return scale_eight(features, kernels, FEATURES / 8 * 8, FEATURES % 8, rows, inputs);
}

/* The gate's constants have SLOTS entries for each feature, one for each class. */
enum { SLOTS = CLASSES <= 8 ? 8 : (CLASSES + 31) / 32 * 32 };

INLINE __m512i of_class(const int16_t *table, __m512i classes) {
  if (SLOTS == 8) {
    const __m128i eight = _mm_loadu_si128((const __m128i *)table);
    return _mm512_permutexvar_epi16(classes, _mm512_castsi128_si512(eight));
  }
  __m512i own = _mm512_permutexvar_epi16(classes, _mm512_loadu_si512(table));
  for (int first = 32; first < CLASSES; first += 32) {
    const __mmask32 later = _mm512_cmpge_epi16_mask(classes, WORDS(first));
    own = _mm512_mask_permutexvar_epi16(own, later, classes, _mm512_loadu_si512(table + first));
  }
  return own;
}

#if AXES
/* The same for entries of four bytes. */
INLINE __m512i four_of_class(const void *table, __m512i classes) {
  if (SLOTS == 8)
    return _mm512_permutexvar_epi32(classes, _mm512_castsi256_si512(_mm256_loadu_si256(table)));
  __m512i own = _mm512_permutexvar_epi32(classes, _mm512_loadu_si512(table));
  for (int first = 16; first < CLASSES; first += 16) {
    const __mmask16 later = _mm512_cmpge_epi32_mask(classes, _mm512_set1_epi32(first));
    const __m512i entries = _mm512_loadu_si512((const int32_t *)table + first);
    own = _mm512_mask_permutexvar_epi32(own, later, classes, entries);
  }
  return own;
}

/* Offsets are bytes, so one instruction sums four features. It takes them unsigned, which
 * `axis_bias` makes up for. The weights come as [four features][axis][class][4]. */
INLINE __mmask32 outside_ellipsoids(uintptr_t ahead, int16_t (*restrict rows)[LANES],
                                    __m512i classes) {
  const __m512i zero = _mm512_setzero_si512();
  const __m512i halves[2] = {_mm512_unpacklo_epi16(classes, zero),
                             _mm512_unpackhi_epi16(classes, zero)};
  __m512i sums[AXES][2], distance = zero;
  for (int axis = 0; axis < AXES; axis++)
    for (int half = 0; half < 2; half++)
      sums[axis][half] = four_of_class(axis_bias + axis * SLOTS, halves[half]);
  for (size_t first = 0; first < FEATURES; first += 4) {
    for (int line = 0; line < 16; line++, ahead += 64) __builtin_prefetch((const void *)ahead);
    __m512i offsets[4];
    for (int i = 0; i < 4; i++) {
      const size_t k = MIN(first + i, FEATURES - 1);
      const __m512i centres = of_class(axis_centre + k * SLOTS, classes);
      offsets[i] = _mm512_subs_epi16(_mm512_loadu_si512(rows[k]), centres);
      offsets[i] = _mm512_srav_epi16(offsets[i], of_class(axis_shift + k * SLOTS, classes));
    }
    const __m512i even = _mm512_packs_epi16(offsets[0], offsets[2]) ^ _mm512_set1_epi8(INT8_MIN);
    const __m512i odd = _mm512_packs_epi16(offsets[1], offsets[3]) ^ _mm512_set1_epi8(INT8_MIN);
    const __m512i low = _mm512_unpacklo_epi8(even, odd), high = _mm512_unpackhi_epi8(even, odd);
    const __m512i fours[2] = {_mm512_unpacklo_epi16(low, high), _mm512_unpackhi_epi16(low, high)};
    for (int axis = 0; axis < AXES; axis++)
      for (int half = 0; half < 2; half++) {
        const int8_t *table = axis_weights + (first * AXES + 4 * axis) * SLOTS;
        const __m512i weights = four_of_class(table, halves[half]);
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sums[axis][half]) : "v"(fours[half]), "v"(weights));
      }
  }
  for (int axis = 0; axis < AXES; axis++) {
    __m512i steps = _mm512_srai_epi16(_mm512_packs_epi32(sums[axis][0], sums[axis][1]), STEP_SHIFT);
    steps = _mm512_min_epi16(steps ^ _mm512_srai_epi16(steps, 15), WORDS(RADIUS));
    const __m512i square = _mm512_mullo_epi16(steps, _mm512_add_epi16(steps, WORDS(1)));
    distance = _mm512_add_epi16(distance, square);
  }
  return _mm512_cmpge_epi16_mask(distance, WORDS(RADIUS * RADIUS));
}
#endif

/* A large batch comes from memory, so the next block, at `ahead`, is fetched early. That is best
 * done here, where the ellipsoids need little else from memory; without them, scaling does it. */
static inline void gate(uintptr_t ahead, int16_t (*restrict rows)[LANES],
                        const int32_t *restrict best, int16_t *restrict flags) {
  (void)ahead;
  __m512i classes = _mm512_packs_epi32(_mm512_loadu_si512(best), _mm512_loadu_si512(best + 16));
  classes = _mm512_permutexvar_epi64(_mm512_set_epi64(7, 5, 3, 1, 6, 4, 2, 0), classes);
  __m512i outside = _mm512_setzero_si512(), offsets = outside;
#pragma GCC unroll 2
  for (size_t k = 0; k < FEATURES; k++) {
    const __m512i code = _mm512_loadu_si512(rows[k]);
    const __m512i above = _mm512_sub_epi16(code, of_class(box_low + k * SLOTS, classes));
    const __m512i beyond = _mm512_subs_epu16(above, of_class(box_span + k * SLOTS, classes));
    if (TOLERANCE) outside = _mm512_add_epi16(outside, _mm512_min_epu16(beyond, WORDS(1)));
    else outside |= beyond;
    offsets |= _mm512_add_epi16(code, WORDS(ONE));
  }
  __mmask32 unknown = _mm512_cmpgt_epu16_mask(outside, WORDS(TOLERANCE));
#if AXES
  unknown |= outside_ellipsoids(ahead, rows, classes);
#endif
  const __mmask32 saturated = _mm512_test_epi16_mask(offsets, WORDS(-2 * ONE));
  _mm512_storeu_si512(flags, _mm512_maskz_mov_epi16(unknown, WORDS(UNKNOWN)) |
                                 _mm512_maskz_mov_epi16(saturated, WORDS(SATURATED)));
}
typedef char counts_fit[FEATURES <= INT16_MAX ? 1 : -1];
