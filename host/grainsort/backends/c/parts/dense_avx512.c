/* dense_avx2.c with AVX-512 VNNI: all 32 lanes in a register, and products summed as they come. */
enum { TILE = 8 }; /* outputs held in registers */

static inline __attribute__((always_inline)) void
sum_tile(int outputs, size_t pairs, __m512i (*paired)[2], const int16_t *weights,
         const int32_t *bias, int32_t (*sums)[LANES]) {
  __m512i low[TILE], high[TILE];
  for (int k = 0; k < outputs; k++) low[k] = high[k] = _mm512_set1_epi32(bias[k]);
#pragma GCC unroll 4
  for (size_t pair = 0; pair < pairs; pair++)
    for (int k = 0; k < outputs; k++) {
      int32_t both;
      __builtin_memcpy(&both, weights + 2 * (k * pairs + pair), sizeof both);
      __m512i weight = _mm512_set1_epi32(both);
      /* With the intrinsic, GCC copies each sum to another register and back. */
      __asm__("vpdpwssd %2, %1, %0" : "+v"(low[k]) : "v"(paired[pair][0]), "v"(weight));
      __asm__("vpdpwssd %2, %1, %0" : "+v"(high[k]) : "v"(paired[pair][1]), "v"(weight));
    }
  const __m512i first = _mm512_set_epi64(11, 10, 3, 2, 9, 8, 1, 0);
  const __m512i second = _mm512_set_epi64(15, 14, 7, 6, 13, 12, 5, 4);
  for (int k = 0; k < outputs; k++) {
    _mm512_storeu_si512(sums[k], _mm512_permutex2var_epi64(low[k], first, high[k]));
    _mm512_storeu_si512(sums[k] + 16, _mm512_permutex2var_epi64(low[k], second, high[k]));
  }
}

static inline __attribute__((always_inline)) void
dense(size_t inputs, size_t outputs, int16_t (*x)[LANES], const int16_t *weights,
      const int32_t *bias, int32_t (*sums)[LANES]) {
  const size_t pairs = (inputs + 1) / 2, tiled = outputs - outputs % TILE;
  __m512i paired[pairs][2];
  for (size_t pair = 0; pair < pairs; pair++) {
    __m512i even = _mm512_loadu_si512(x[2 * pair]);
    __m512i odd = _mm512_loadu_si512(x[MIN(2 * pair + 1, inputs - 1)]);
    paired[pair][0] = _mm512_unpacklo_epi16(even, odd);
    paired[pair][1] = _mm512_unpackhi_epi16(even, odd);
  }
  for (size_t k = 0; k < tiled; k += TILE)
    sum_tile(TILE, pairs, paired, weights + 2 * k * pairs, bias + k, sums + k);
  sum_tile(outputs % TILE, pairs, paired, weights + 2 * tiled * pairs, bias + tiled, sums + tiled);
}
