struct verdicts {
  int32_t best[LANES], flags[LANES];
  uint32_t margin[LANES];
};

/* Takes a block from its codes to its scores and verdicts. Ties go to the lowest class. */
static void judge(struct block *restrict block, struct verdicts *restrict verdicts) {
  int16_t saturated[LANES];
  int32_t top[LANES], second[LANES], outside[LANES];
  take_inputs(block->codes, block->values0, saturated);
  run_program(block);
  EACH_LANE top[lane] = block->SCORES[0][lane], second[lane] = INT32_MIN, verdicts->best[lane] = 0;
  for (int32_t k = 1; k < CLASSES; k++) EACH_LANE {
      int32_t score = block->SCORES[k][lane], leader = top[lane], best = verdicts->best[lane];
      int32_t loser = MIN(score, leader), runner_up = second[lane];
      verdicts->best[lane] = score > leader ? k : best;
      second[lane] = MAX(runner_up, loser);
      top[lane] = MAX(score, leader);
    }
  EACH_LANE {
    size_t box = (size_t)verdicts->best[lane] * PADDED;
    outside[lane] = count_outside(block->codes[lane], box_low + box, box_high + box);
  }
  EACH_LANE {
    verdicts->margin[lane] = (uint32_t)top[lane] - (uint32_t)second[lane];
    verdicts->flags[lane] = (outside[lane] > TOLERANCE) * UNKNOWN | (saturated[lane] != 0) * SATURATED;
  }
}
