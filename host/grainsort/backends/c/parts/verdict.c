struct verdicts {
  int32_t best[LANES];
  uint32_t margin[LANES];
  int16_t flags[LANES];
};

/* Takes a block from its inputs to its scores, classes and margins. Ties go to the lowest class. */
static inline void classify(struct block *restrict block, struct verdicts *restrict verdicts) {
  run_program(block);
  int32_t top[LANES], second[LANES];
  EACH_LANE top[lane] = block->SCORES[0][lane], second[lane] = INT32_MIN, verdicts->best[lane] = 0;
  for (int32_t k = 1; k < CLASSES; k++) EACH_LANE {
      int32_t score = block->SCORES[k][lane], leader = top[lane], best = verdicts->best[lane];
      int32_t loser = MIN(score, leader), runner_up = second[lane];
      verdicts->best[lane] = score > leader ? k : best;
      second[lane] = MAX(runner_up, loser);
      top[lane] = MAX(score, leader);
    }
  EACH_LANE verdicts->margin[lane] = (uint32_t)top[lane] - (uint32_t)second[lane];
}
