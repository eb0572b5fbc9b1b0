/* Looks up 32 lanes in a table of 256 bytes, to which `least` is added. */
static inline __attribute__((always_inline)) void
look_up_bytes(const int16_t *x, int16_t first, const int8_t *table, int16_t least, int16_t *y) {
  const __mmask64 low_bytes = 0x5555555555555555;
  __m512i index = _mm512_sub_epi16(_mm512_loadu_si512(x), _mm512_set1_epi16(first));
  __m512i halves[2];
  for (int k = 0; k < 2; k++)
    halves[k] = _mm512_maskz_permutex2var_epi8(low_bytes, _mm512_loadu_si512(table + 128 * k), index,
                                               _mm512_loadu_si512(table + 128 * k + 64));
  __m512i bytes = _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), halves[0], halves[1]);
  _mm512_storeu_si512(y, _mm512_add_epi16(bytes, _mm512_set1_epi16(least)));
}
