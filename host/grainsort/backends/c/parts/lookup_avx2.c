/* Looks up 32 lanes in a table of at most 256 bytes, to which `least` is added.
 * A shuffle reads a part of sixteen entries, or gives zero once the index has gone negative. So
 * within each half of the table, `changes` holds a part XOR the one before it. */
static inline __attribute__((always_inline)) void
look_up_bytes(const int16_t *x, int16_t first, const int8_t *changes, int parts, int16_t least,
              int16_t *y) {
  const __m256i start = _mm256_set1_epi16(first), zero = _mm256_setzero_si256();
  __m256i index =
      _mm256_packus_epi16(_mm256_sub_epi16(LOAD(x), start), _mm256_sub_epi16(LOAD(x + 16), start));
  __m256i rest = index & _mm256_set1_epi8(127), lower = zero, upper = zero;
  for (int part = 0; part < MIN(parts, 8); part++) {
    lower ^= _mm256_shuffle_epi8(LOAD_TWICE(changes + 16 * part), rest);
    if (part + 8 < parts) upper ^= _mm256_shuffle_epi8(LOAD_TWICE(changes + 16 * (part + 8)), rest);
    rest = _mm256_sub_epi8(rest, _mm256_set1_epi8(16));
    __asm__("" : "+x"(lower), "+x"(upper), "+x"(rest)); /* or GCC regroups and spills them */
  }
  __m256i bytes = _mm256_blendv_epi8(lower, upper, index), base = _mm256_set1_epi16(least);
  STORE(y, _mm256_add_epi16(_mm256_unpacklo_epi8(bytes, zero), base));
  STORE(y + 16, _mm256_add_epi16(_mm256_unpackhi_epi8(bytes, zero), base));
}
