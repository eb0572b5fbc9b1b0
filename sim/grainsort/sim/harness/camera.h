// What is wired to the camera port: a sensor, a belt encoder, and the DMA for captured lines.
// The sensor's clock rises together with the line's, in some of its cycles.
#pragma once
#include <cmath>

#include "dma.h"

struct Camera {
  cxxrtl_design::p_top &top;
  Dma dma;
  struct Pace {
    double clocks = 0;  // of the sensor, in one cycle
    uint32_t blanking = 0;
    bool triggered = false;
    double counts = 0;  // of the encoder, in one cycle
  } pace;
  // The data pins for each clock of each line. The strip repeats; a new one starts between lines.
  std::vector<uint32_t> strip, next_strip;
  uint32_t line_words = 0, next_line_words = 0;
  bool line_starts = false;

  void begin_cycle() {
    const int64_t edges = std::floor(travel += pace.counts);
    top.p_encoder__a.set<bool>((edges + 1) & 2);
    top.p_encoder__b.set<bool>(edges & 2);
    top.p_m__axis__capture__tready.set(dma.accepting());
    const bool rises = (phase += pace.clocks) >= 1;
    line_starts = false;
    if (rises) phase -= 1, clock_sensor();
#ifdef VERILATED_TOP
    top.p_camera__pclk.set(false);
    top.eval();
#else
    top.prev_p_camera__pclk.set(false);
#endif
    top.p_camera__pclk.set(rises);
  }

  void finish_cycle() {
    const bool trigger = top.p_line__trigger.get<bool>();
    is_asked |= trigger && !was_high;
    was_high = trigger;
    dma.clock(false, {top.p_m__axis__capture__tdata.get<uint32_t>(),
                      top.p_m__axis__capture__tlast.get<bool>(),
                      dma.accepting() && top.p_m__axis__capture__tvalid.get<bool>()});
  }

  void clock_sensor() {
    if (!left && rested >= pace.blanking && (is_asked || !pace.triggered)) start_line();
    top.p_camera__frame__valid.set(true);
    top.p_camera__line__valid.set(left > 0);
    top.p_camera__data.set(left ? strip[position++] : 0u);
    if (left) left--, rested = 0;
    else rested++;
  }

  void start_line() {
    if (!next_strip.empty()) {
      strip = std::move(next_strip), line_words = next_line_words, position = 0;
      next_strip.clear();
    }
    if (position >= strip.size()) position = 0;
    left = line_words, is_asked = false, line_starts = left > 0;
  }

  double phase = 0, travel = 0;
  uint64_t position = 0, left = 0, rested = 0;
  bool is_asked = false, was_high = false;
};
