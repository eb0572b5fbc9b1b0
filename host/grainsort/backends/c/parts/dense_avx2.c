/* A dense layer of 16-bit operands and 32-bit sums, sixteen products an instruction.
 * `weights` has a row for each output, padded with zero to an even length. */
enum { TILE = 4 }; /* outputs held in registers */

static inline __attribute__((always_inline)) void
sum_tile(int outputs, size_t pairs, __m256i (*paired)[2], const int16_t *weights,
         const int32_t *bias, int32_t (*sums)[LANES], int lane) {
  __m256i low[TILE], high[TILE];
  for (int k = 0; k < outputs; k++) low[k] = high[k] = _mm256_set1_epi32(bias[k]);
#pragma GCC unroll 4
  for (size_t pair = 0; pair < pairs; pair++)
    for (int k = 0; k < outputs; k++) {
      const float *both = (const float *)(weights + 2 * (k * pairs + pair));
      __m256i weight = (__m256i)_mm256_broadcast_ss(both); /* needs no shuffle unit */
      low[k] = _mm256_add_epi32(low[k], _mm256_madd_epi16(paired[pair][0], weight));
      high[k] = _mm256_add_epi32(high[k], _mm256_madd_epi16(paired[pair][1], weight));
      __asm__("" : "+x"(low[k]), "+x"(high[k])); /* or GCC regroups the sums and spills them */
    }
  for (int k = 0; k < outputs; k++) {
    STORE(sums[k] + lane, _mm256_permute2x128_si256(low[k], high[k], 0x20));
    STORE(sums[k] + lane + 8, _mm256_permute2x128_si256(low[k], high[k], 0x31));
  }
}

static inline __attribute__((always_inline)) void
dense(size_t inputs, size_t outputs, int16_t (*x)[LANES], const int16_t *weights,
      const int32_t *bias, int32_t (*sums)[LANES]) {
  const size_t pairs = (inputs + 1) / 2, tiled = outputs - outputs % TILE;
  __m256i paired[pairs][2];
  for (int lane = 0; lane < LANES; lane += 16) {
    for (size_t pair = 0; pair < pairs; pair++) {
      __m256i even = LOAD(x[2 * pair] + lane), odd = LOAD(x[MIN(2 * pair + 1, inputs - 1)] + lane);
      paired[pair][0] = _mm256_unpacklo_epi16(even, odd);
      paired[pair][1] = _mm256_unpackhi_epi16(even, odd);
    }
    for (size_t k = 0; k < tiled; k += TILE)
      sum_tile(TILE, pairs, paired, weights + 2 * k * pairs, bias + k, sums + k, lane);
    sum_tile(outputs % TILE, pairs, paired, weights + 2 * tiled * pairs, bias + tiled, sums + tiled,
             lane);
  }
}
