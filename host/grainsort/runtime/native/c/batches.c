/* The library's entry. It takes `count` rows of raw features or, if they are null, of codes.
 * `records` gets `count` classes, then as many margins, flags and scores for each class. */
#include <stdlib.h>
#include <string.h>

enum { DONE, NOT_FINITE, NO_MEMORY, ALIGNMENT = 64 };

static inline __attribute__((always_inline)) void
write_records(const struct block *restrict block, const struct verdicts *restrict verdicts,
              size_t lanes, size_t count, int64_t *restrict records) {
  for (size_t lane = 0; lane < lanes; lane++) records[lane] = verdicts->best[lane];
  for (size_t lane = 0; lane < lanes; lane++) records[count + lane] = verdicts->margin[lane];
  for (size_t lane = 0; lane < lanes; lane++) records[2 * count + lane] = verdicts->flags[lane];
  for (size_t k = 0; k < CLASSES; k++)
    for (size_t lane = 0; lane < lanes; lane++)
      records[(3 + k) * count + lane] = block->SCORES[k][lane];
}

int grainsort_batch(const double *features, const int16_t *codes, size_t count, int64_t *records) {
  char *memory = malloc(sizeof(struct block) + ALIGNMENT);
  if (!memory) return NO_MEMORY;
  struct block *block = (struct block *)(memory + -(uintptr_t)memory % ALIGNMENT);
  struct verdicts verdicts;
  int finite = 1;
  memset(block->codes, 0, sizeof block->codes);
  for (size_t first = 0; first < count && finite; first += LANES) {
    size_t lanes = MIN(LANES, count - first);
    if (features)
      for (size_t lane = 0; lane < lanes; lane++)
        finite &= scale(features + (first + lane) * FEATURES, block->codes[lane]);
    else
      for (size_t lane = 0; lane < lanes; lane++)
        memcpy(block->codes[lane], codes + (first + lane) * FEATURES, FEATURES * sizeof *codes);
    judge(block, &verdicts);
    if (lanes == LANES) /* a constant length, for the vectoriser */
      write_records(block, &verdicts, LANES, count, records + first);
    else
      write_records(block, &verdicts, lanes, count, records + first);
  }
  free(memory);
  return finite ? DONE : NOT_FINITE;
}
