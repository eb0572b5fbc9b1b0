/* dense_avx2.c with AVX-512 VNNI: all 32 lanes in a register, and products summed as they come.
 * Each four bytes of an operand or of `weights` are two words; or, if `of_bytes`, four bytes. */
enum { TILE = 8 }; /* outputs held in registers */

/* With the intrinsics, GCC copies each sum to another register and back. */
#define ADD_PRODUCTS(instruction, sum, operand, weight) \
  __asm__(instruction " %2, %1, %0" : "+v"(sum) : "v"(operand), "v"(weight))

INLINE void sum_tile(int outputs, int of_bytes, size_t groups, __m512i (*grouped)[2],
                     const char *weights, const int32_t *bias, int32_t (*sums)[LANES]) {
  __m512i totals[TILE][2];
  for (int k = 0; k < outputs; k++) totals[k][0] = totals[k][1] = _mm512_set1_epi32(bias[k]);
#pragma GCC unroll 4
  for (size_t group = 0; group < groups; group++)
    for (int k = 0; k < outputs; k++) {
      int32_t own;
      __builtin_memcpy(&own, weights + 4 * (k * groups + group), sizeof own);
      const __m512i weight = _mm512_set1_epi32(own);
      for (int half = 0; half < 2; half++)
        if (of_bytes) ADD_PRODUCTS("vpdpbusd", totals[k][half], grouped[group][half], weight);
        else ADD_PRODUCTS("vpdpwssd", totals[k][half], grouped[group][half], weight);
    }
  const __m512i first = _mm512_set_epi64(11, 10, 3, 2, 9, 8, 1, 0);
  const __m512i second = _mm512_set_epi64(15, 14, 7, 6, 13, 12, 5, 4);
  for (int k = 0; k < outputs; k++) {
    const __m512i low = totals[k][0], high = totals[k][1];
    _mm512_storeu_si512(sums[k], _mm512_permutex2var_epi64(low, first, high));
    _mm512_storeu_si512(sums[k] + 16, _mm512_permutex2var_epi64(low, second, high));
  }
}

INLINE void sum_tiles(size_t outputs, int of_bytes, size_t groups, __m512i (*grouped)[2],
                      const char *weights, const int32_t *bias, int32_t (*sums)[LANES]) {
  size_t k = 0;
  for (; k + TILE <= outputs; k += TILE)
    sum_tile(TILE, of_bytes, groups, grouped, weights + 4 * k * groups, bias + k, sums + k);
  sum_tile(outputs % TILE, of_bytes, groups, grouped, weights + 4 * k * groups, bias + k, sums + k);
}

#define OPERAND(k) _mm512_loadu_si512(x[MIN(k, inputs - 1)])

INLINE void dense(size_t inputs, size_t outputs, int16_t (*x)[LANES], const int16_t *weights,
                  const int32_t *bias, int32_t (*sums)[LANES]) {
  __m512i paired[(inputs + 1) / 2][2];
  for (size_t k = 0; k < inputs; k += 2) {
    paired[k / 2][0] = _mm512_unpacklo_epi16(OPERAND(k), OPERAND(k + 1));
    paired[k / 2][1] = _mm512_unpackhi_epi16(OPERAND(k), OPERAND(k + 1));
  }
  sum_tiles(outputs, 0, (inputs + 1) / 2, paired, (const char *)weights, bias, sums);
}

/* Twice as fast, where weights are bytes and so is each operand less `least`. `bias` includes the
 * products of `least`. */
INLINE void dense_bytes(size_t inputs, size_t outputs, int16_t (*x)[LANES], int8_t least,
                        const int8_t *weights, const int32_t *bias, int32_t (*sums)[LANES]) {
  __m512i grouped[(inputs + 3) / 4][2];
  for (size_t k = 0; k < inputs; k += 4) {
    __m512i twos[2];
    for (int i = 0; i < 2; i++) {
      const __m512i high = _mm512_slli_epi16(OPERAND(k + 2 * i + 1), 8);
      twos[i] = _mm512_mask_blend_epi8(0x5555555555555555, high, OPERAND(k + 2 * i));
      twos[i] = _mm512_sub_epi8(twos[i], _mm512_set1_epi8(least));
    }
    grouped[k / 4][0] = _mm512_unpacklo_epi16(twos[0], twos[1]);
    grouped[k / 4][1] = _mm512_unpackhi_epi16(twos[0], twos[1]);
  }
  sum_tiles(outputs, 1, (inputs + 3) / 4, grouped, (const char *)weights, bias, sums);
}
