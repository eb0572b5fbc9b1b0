/* The library's entry. It takes `count` rows of raw features or, if they are null, of codes.
 * `records` gets `count` classes; if `whole`, as many margins, flags and scores of each class. */
#include <stdlib.h>
#include <string.h>

enum { DONE, NOT_FINITE, NO_MEMORY, ALIGNMENT = 64, SLACK = 16 };

struct work {
  struct block block;
  struct verdicts verdicts;
  int16_t codes[LANES * FEATURES + SLACK];
};

static inline __attribute__((always_inline)) void
write_records(const struct block *restrict block, const struct verdicts *restrict verdicts,
              size_t lanes, size_t count, int whole, int64_t *restrict records) {
  for (size_t lane = 0; lane < lanes; lane++) records[lane] = verdicts->best[lane];
  if (!whole) return;
  for (size_t lane = 0; lane < lanes; lane++) records[count + lane] = verdicts->margin[lane];
  for (size_t lane = 0; lane < lanes; lane++) records[2 * count + lane] = verdicts->flags[lane];
  for (size_t k = 0; k < CLASSES; k++)
    for (size_t lane = 0; lane < lanes; lane++)
      records[(3 + k) * count + lane] = block->SCORES[k][lane];
}

int grainsort_batch(const double *features, const int16_t *codes, size_t count, int whole,
                    int64_t *records) {
  char *memory = malloc(sizeof(struct work) + ALIGNMENT);
  if (!memory) return NO_MEMORY;
  struct work *work = (struct work *)(memory + -(uintptr_t)memory % ALIGNMENT);
  struct block *block = &work->block;
  int finite = 1;
  memset(work->codes, 0, sizeof work->codes);
  for (size_t first = 0; first < count && finite; first += LANES) {
    const size_t lanes = MIN(LANES, count - first);
    const int16_t *taken = work->codes;
    if (!features && count - first >= LANES + SLACK)
      taken = codes + first * FEATURES;
    else if (!features) /* a copy, so that nothing past the batch is read */
      memcpy(work->codes, codes + first * FEATURES, lanes * FEATURES * sizeof *codes);
#ifdef SCALES_BLOCKS
    if (features)
      finite = scale_block(features + first * FEATURES, lanes, block->codes, block->values0);
    else
#else
    if (features) finite = scale(features + first * FEATURES, lanes, work->codes);
#endif
      take_inputs(taken, block->codes, block->values0);
    classify(block, &work->verdicts);
#ifdef SCALES_BLOCKS
    const uintptr_t next = (uintptr_t)features + (first + LANES) * FEATURES * sizeof *features;
    if (whole) gate(next, block->codes, work->verdicts.best, work->verdicts.flags);
#else
    if (whole) gate(taken, block->codes, work->verdicts.best, work->verdicts.flags);
#endif
    if (lanes == LANES) /* a constant length, for the vectoriser */
      write_records(block, &work->verdicts, LANES, count, whole, records + first);
    else
      write_records(block, &work->verdicts, lanes, count, whole, records + first);
  }
  free(memory);
  return finite ? DONE : NOT_FINITE;
}
