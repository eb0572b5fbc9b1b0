int grainsort_classify(const double features[GRAINSORT_FEATURES], struct grainsort_result *result) {
  struct block block;
  struct verdicts verdicts;
  int16_t codes[FEATURES];
#ifdef TAKES_DIFFERENCES
  double own[FEATURES];
  for (size_t k = 0; k < FEATURES; k++) own[k] = features[k];
  take_differences(own);
  features = own;
#endif
  if (!scale(features, 1, codes)) {
    *result = (struct grainsort_result){.flags = GRAINSORT_UNKNOWN};
    return 0;
  }
  take_inputs(codes, block.codes, block.values0);
  classify(&block, &verdicts);
  gate(codes, block.codes, verdicts.best, verdicts.flags);
  for (size_t k = 0; k < CLASSES; k++) result->scores[k] = block.SCORES[k][0];
  result->margin = verdicts.margin[0];
  result->best = (uint16_t)verdicts.best[0];
  result->flags = (uint16_t)verdicts.flags[0];
  return 1;
}
