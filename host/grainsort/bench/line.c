/* The line's work as a CPU does it best: runs of set pixels, joined by union-find, in one pass. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

enum { AREA, X, Y, XX, YY, XY, RED, GREEN, BLUE, GREY, GREY2, BIN, SUMS = BIN + 15, FEATURES = 22 };

typedef struct { int parent; int64_t sum[SUMS]; } Object;
typedef struct { int first, end, object; } Run;

static int root_of(Object *objects, int k) {
  while (objects[k].parent != k) k = objects[k].parent = objects[objects[k].parent].parent;
  return k;
}

/* The object of a run, after joining those that it touches on the line above; -1 if none. */
static int joined(Object *objects, const Run *above, const Run *end, int run_end) {
  int own = -1;
  for (; above < end && above->first <= run_end; above++) {
    int other = root_of(objects, above->object);
    if (own < 0) own = other;
    if (other == own) continue;
    for (int k = 0; k < SUMS; k++) objects[own].sum[k] += objects[other].sum[k];
    objects[other].parent = own;
  }
  return own;
}

static void add_run(int64_t *sum, const uint8_t *rgb, const uint8_t *grey, Run run, int64_t y) {
  int64_t n = run.end - run.first, x = 0, xx = 0, red = 0, green = 0, blue = 0, g = 0, gg = 0;
  for (int k = run.first; k < run.end; k++) {
    x += k, xx += k * k, g += grey[k], gg += grey[k] * grey[k];
    red += rgb[3 * k], green += rgb[3 * k + 1], blue += rgb[3 * k + 2];
    sum[BIN + (15 * grey[k] >> 8)]++;
  }
  const int64_t terms[BIN] = {n, x, n * y, xx, n * y * y, x * y, red, green, blue, g, gg};
  for (int k = 0; k < BIN; k++) sum[k] += terms[k];
}

static void features_of(const int64_t *sum, double *out) {
  double mean[SUMS];
  for (int k = 0; k < SUMS; k++) mean[k] = (double)sum[k] / sum[AREA];
  double across = mean[XX] - mean[X] * mean[X], along = mean[YY] - mean[Y] * mean[Y];
  double stretch = hypot(across - along, 2 * (mean[XY] - mean[X] * mean[Y]));
  *out++ = sum[AREA];
  *out++ = sqrt(8 * fabs(across + along + stretch));
  *out++ = sqrt(8 * fabs(across + along - stretch));
  *out++ = mean[GREY2] - mean[GREY] * mean[GREY];
  for (int k = RED; k <= BLUE; k++) *out++ = mean[k];
  for (int k = BIN; k < SUMS; k++) *out++ = mean[k];
}

/* Writes a row of features for each object, and returns how many; -1 if `room` is too little. */
int measure(const uint8_t *restrict rgb, int lines, int width, int threshold, int smallest,
            double *features, int room) {
  Object *objects = malloc(room * sizeof *objects);
  Run runs[2][width / 2 + 1], *above = runs[0], *above_end = above;
  uint8_t grey[width];
  int made = 0, found = 0;
  if (!objects) return -1;
  for (int y = 0; y < lines; y++, rgb += 3 * width) {
    for (int x = 0; x < width; x++)
      grey[x] = (uint16_t)(77 * rgb[3 * x] + 150 * rgb[3 * x + 1] + 29 * rgb[3 * x + 2] + 128) >> 8;
    Run *here = runs[~y & 1], *run = here;
    for (int x = 0; x < width; x++) {
      if (grey[x] <= threshold) continue;
      for (run->first = x; x < width && grey[x] > threshold;) run->end = ++x;
      while (above < above_end && above->end < run->first) above++;
      if ((run->object = joined(objects, above, above_end, run->end)) < 0) {
        if (made == room) return free(objects), -1;
        objects[made] = (Object){.parent = made};
        run->object = made++;
      }
      add_run(objects[run->object].sum, rgb, grey, *run, y);
      run++;
    }
    above = here, above_end = run;
  }
  for (int k = 0; k < made; k++)
    if (objects[k].parent == k && objects[k].sum[AREA] >= smallest)
      features_of(objects[k].sum, features + FEATURES * found++);
  return free(objects), found;
}
