// What is wired to the camera port: a sensor, a belt encoder, and the DMA for captured lines.
// The sensor's clock rises together with the line's, in some of its cycles.
#pragma once
#include <cmath>
#include <vector>

#include "dma.h"

struct Camera {
  Top &top;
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
    top.encoder_a = (edges + 1) >> 1 & 1;
    top.encoder_b = edges >> 1 & 1;
    top.m_axis_capture_tready = dma.accepting();
    const bool rises = (phase += pace.clocks) >= 1;
    line_starts = false;
    if (rises) phase -= 1, clock_sensor();
#ifdef VERILATED_TOP
    top.camera_pclk = false;
    top.evaluate();
#endif
    top.camera_pclk = rises;
  }

  void finish_cycle() {
    const bool trigger = top.line_trigger;
    is_asked |= trigger && !was_high;
    was_high = trigger;
    dma.clock(false, {uint32_t(top.m_axis_capture_tdata), bool(top.m_axis_capture_tlast),
                      dma.accepting() && top.m_axis_capture_tvalid});
  }

  void clock_sensor() {
    if (!left && rested >= pace.blanking && (is_asked || !pace.triggered)) start_line();
    top.camera_frame_valid = true;
    top.camera_line_valid = left > 0;
    top.camera_data = left ? strip[position++] : 0u;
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
