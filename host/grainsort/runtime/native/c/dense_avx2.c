/* A dense layer of 16-bit operands and 32-bit sums, sixteen products an instruction.
 * `weights` has a row for each output, padded with zero to an even length. */
enum { TILE = 4, CHUNK = 128 }; /* outputs held in registers; pairs of inputs held in the cache */

static inline __attribute__((always_inline)) void
add_tile(int outputs, size_t pairs, __m256i (*paired)[2], const int16_t *weights, size_t stride,
         const int32_t *bias, int32_t (*sums)[LANES], int lane) {
  __m256i front[TILE], back[TILE];
  for (int k = 0; k < outputs; k++) {
    front[k] = bias ? _mm256_set1_epi32(bias[k]) : LOAD(sums[k] + lane);
    back[k] = bias ? front[k] : LOAD(sums[k] + lane + 8);
  }
#pragma GCC unroll 2
  for (size_t pair = 0; pair < pairs; pair++)
    for (int k = 0; k < outputs; k++) {
      int32_t both;
      __builtin_memcpy(&both, weights + k * stride + 2 * pair, sizeof both);
      __m256i weight = _mm256_set1_epi32(both);
      front[k] = _mm256_add_epi32(front[k], _mm256_madd_epi16(paired[pair][0], weight));
      back[k] = _mm256_add_epi32(back[k], _mm256_madd_epi16(paired[pair][1], weight));
    }
  for (int k = 0; k < outputs; k++) {
    STORE(sums[k] + lane, front[k]);
    STORE(sums[k] + lane + 8, back[k]);
  }
}

static inline __attribute__((always_inline)) void
dense(size_t inputs, size_t outputs, int16_t (*x)[LANES], const int16_t *weights,
      const int32_t *bias, int32_t (*sums)[LANES]) {
  const size_t stride = inputs + inputs % 2, tiled = outputs - outputs % TILE;
  __m256i paired[CHUNK][2];
  for (int lane = 0; lane < LANES; lane += 16)
    for (size_t first = 0; first < inputs; first += 2 * CHUNK) {
      const size_t pairs = MIN(CHUNK, (stride - first) / 2);
      for (size_t pair = 0; pair < pairs; pair++) {
        size_t k = first + 2 * pair;
        __m256i even = _mm256_permute4x64_epi64(LOAD(x[k] + lane), 0xD8);
        __m256i odd = _mm256_permute4x64_epi64(LOAD(x[MIN(k + 1, inputs - 1)] + lane), 0xD8);
        paired[pair][0] = _mm256_unpacklo_epi16(even, odd);
        paired[pair][1] = _mm256_unpackhi_epi16(even, odd);
      }
      for (size_t k = 0; k < tiled; k += TILE)
        add_tile(TILE, pairs, paired, weights + k * stride + first, stride,
                 first ? NULL : bias + k, sums + k, lane);
      if (tiled < outputs)
        add_tile(outputs % TILE, pairs, paired, weights + tiled * stride + first, stride,
                 first ? NULL : bias + tiled, sums + tiled, lane);
    }
}
