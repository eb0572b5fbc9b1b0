// The virtual board with the line in its fabric, and a logic analyser on the line's pins.
#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "dma.h"

// The DMA is clocked once a cycle while the ports show what that edge samples.
struct WatchedDma : Dma {
  using Dma::Dma;
  std::function<void(bool)> watch;
  void clock(bool pixel_taken, const Beat &incoming) {
    if (watch) watch(pixel_taken);
    Dma::clock(pixel_taken, incoming);
  }
};
#define Dma WatchedDma
#include "board.cpp"

namespace {

// An event is a cycle, then the pins from that cycle on. TraceRecorder reads these bits.
constexpr uint64_t HEALTHY = 1ull << 32, VERDICT = 1ull << 33, LINE_START = 1ull << 34;

struct Analyser {
  std::vector<uint64_t> &events;
  Board &board;
  uint32_t width, column = 0;
  uint64_t before = 0;

  void operator()(bool pixel_taken) {
#ifdef HAS_BAR
    uint64_t pins = board.top.bar_data | board.top.bar_clock << 1 |
                    board.top.bar_latch << 2 |
                    board.top.bar_enable << 3;
#else
    uint64_t pins = board.top.valves;
#endif
    if (board.top.healthy) pins |= HEALTHY;
    if (board.top.verdict) pins |= VERDICT;
    if (pixel_taken && column == 0) pins |= LINE_START;
    if (pixel_taken && ++column == width) column = 0;
#ifdef CAPTURE_BASE
    if (board.camera.line_starts) pins |= LINE_START;
#endif
    if (pins != before) events.insert(events.end(), {board.cycles, before = pins});
  }
};

}  // namespace

extern "C" {

std::vector<uint64_t> *board_watch(Board *board, uint32_t width) {
  auto events = std::make_shared<std::vector<uint64_t>>();
  Analyser analyser{*events, *board, width};
  board->dma.watch = [events, analyser](bool taken) mutable { analyser(taken); };
  return events.get();
}

// Moves up to `room` words of events to `out`, and returns how many.
uint32_t board_events(Board *, std::vector<uint64_t> *events, uint64_t *out, uint32_t room) {
  uint32_t count = std::min<size_t>(room, events->size());
  std::copy_n(events->begin(), count, out);
  events->erase(events->begin(), events->begin() + count);
  return count;
}

void board_trigger(Board *board, bool level) { board->top.trigger = level; }

#ifdef CAPTURE_BASE
void board_show(Board *board, const uint32_t *words, uint32_t lines, uint32_t line_words) {
  board->camera.next_strip.assign(words, words + lines * line_words);
  board->camera.next_line_words = line_words;
}

void board_pace(Board *board, double clocks, uint32_t blanking, bool triggered, double counts) {
  board->camera.pace = {clocks, blanking, triggered, counts};
}
#endif
}
