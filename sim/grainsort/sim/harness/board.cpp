// The virtual board: the generated RTL, a DMA and a CPU port on one clock.
// The build defines SHELL_BASE and DMA_BASE, and HAS_DMA if the design has stream ports.
// For a line with the camera port it defines CAPTURE_BASE.
#include "design.cpp"
#include "dma.h"
#ifdef CAPTURE_BASE
#include "camera.h"
#endif

namespace {

constexpr uint32_t SPAN = 0x10000;
constexpr int TIMEOUT_CYCLES = 1000;  // cycles before an AXI access counts as unanswered

struct Board {
  cxxrtl_design::p_top top;
  std::vector<uint32_t> memory;
  Dma dma{memory};
#ifdef CAPTURE_BASE
  Camera camera{top, Dma(memory)};
#endif
  uint64_t cycles = 0, last_traffic = 0;
  bool settles_at_once = top.eval();

  // Compute the coming clock edge. Until `finish_cycle`, the ports show what that edge samples.
  void begin_cycle() {
#ifdef HAS_DMA
    top.p_s__axis__tvalid.set(dma.offering().valid);
    top.p_s__axis__tdata.set(dma.offering().data);
    top.p_s__axis__tlast.set(dma.offering().last);
    top.p_m__axis__tready.set(dma.accepting());
#endif
#ifdef CAPTURE_BASE
    camera.begin_cycle();
#endif
    if (!settles_at_once) {
      top.p_aclk.set(false);
      top.step();
    }
    top.prev_p_aclk.set(false);
    top.p_aclk.set(true);
    top.eval();
  }

  void finish_cycle() {
    bool taken = false;
    Beat incoming;
#ifdef HAS_DMA
    taken = dma.offering().valid && top.p_s__axis__tready.get<bool>();
    incoming = {top.p_m__axis__tdata.get<uint32_t>(), top.p_m__axis__tlast.get<bool>(),
                dma.accepting() && top.p_m__axis__tvalid.get<bool>()};
#endif
#ifdef CAPTURE_BASE
    camera.finish_cycle();
#endif
    dma.clock(taken, incoming);
    top.commit();
    cycles++;
    if (taken || incoming.valid) last_traffic = cycles;
  }

  void run(int count) {
    while (count--) begin_cycle(), finish_cycle();
  }

  void reset() {
    top.p_aresetn.set(false);
    dma.reset();
    run(20);
    top.p_aresetn.set(true);
  }

  bool read_shell(uint32_t offset, uint32_t &value) {
    top.p_s__axi__araddr.set(offset);
    top.p_s__axi__arvalid.set(true);
    top.p_s__axi__rready.set(true);
    for (int waited = 0; waited < TIMEOUT_CYCLES; waited++) {
      begin_cycle();
      bool addressed = top.p_s__axi__arready.get<bool>();
      bool answered = top.p_s__axi__rvalid.get<bool>(), okay = !top.p_s__axi__rresp.get<uint32_t>();
      value = top.p_s__axi__rdata.get<uint32_t>();
      finish_cycle();
      if (addressed) top.p_s__axi__arvalid.set(false);
      if (answered) return okay;
    }
    return false;
  }

  bool write_shell(uint32_t offset, uint32_t value) {
    top.p_s__axi__awaddr.set(offset);
    top.p_s__axi__wdata.set(value);
    top.p_s__axi__wstrb.set(0xFu);
    top.p_s__axi__awvalid.set(true);
    top.p_s__axi__wvalid.set(true);
    top.p_s__axi__bready.set(true);
    for (int waited = 0; waited < TIMEOUT_CYCLES; waited++) {
      begin_cycle();
      bool addressed = top.p_s__axi__awready.get<bool>(), taken = top.p_s__axi__wready.get<bool>();
      bool answered = top.p_s__axi__bvalid.get<bool>(), okay = !top.p_s__axi__bresp.get<uint32_t>();
      finish_cycle();
      if (addressed) top.p_s__axi__awvalid.set(false);
      if (taken) top.p_s__axi__wvalid.set(false);
      if (answered) return okay;
    }
    return false;
  }
};

Dma *dma_at(Board *board, uint32_t address) {
#ifdef HAS_DMA
  if (address - DMA_BASE < SPAN) return &board->dma;
#endif
#ifdef CAPTURE_BASE
  if (address - CAPTURE_BASE < SPAN) return &board->camera.dma;
#endif
  return nullptr;
}

constexpr int BUS_CYCLES = 4;  // the interconnect's share of an access

}  // namespace

extern "C" {

Board *board_open() {
  Board *board = new Board;
  board->reset();
  return board;
}

void board_close(Board *board) { delete board; }
void board_reset(Board *board) { board->reset(); }
uint64_t board_cycles(Board *board) { return board->cycles; }

// Both return false where a real board would freeze or raise SIGBUS.
bool board_read(Board *board, uint32_t address, uint32_t *value) {
  board->run(BUS_CYCLES);
  if (Dma *dma = dma_at(board, address)) return *value = dma->read(address % SPAN), true;
  return address - SHELL_BASE < SPAN && board->read_shell(address - SHELL_BASE, *value);
}

bool board_write(Board *board, uint32_t address, uint32_t value) {
  board->run(BUS_CYCLES);
  if (Dma *dma = dma_at(board, address)) return dma->write(address % SPAN, value), true;
  return address - SHELL_BASE < SPAN && board->write_shell(address - SHELL_BASE, value);
}

// Run until the DMA rests, for at most `limit` cycles. Returns the cycles since a beat last moved.
uint64_t board_run(Board *board, uint32_t limit) {
  do board->run(1);
  while (--limit && board->dma.busy());
  return board->cycles - board->last_traffic;
}

// Returns the fault that was still pending on that channel.
Fault board_inject(Board *board, bool receiving, Fault fault) {
  std::swap(receiving ? board->dma.receive_fault : board->dma.send_fault, fault);
  return fault;
}

uint64_t board_allocate(Board *board, uint32_t words) {
  size_t used = board->dma.memory.size();
  board->dma.memory.resize(used + words);
  return Dma::MEMORY_BASE + 4 * used;
}

uint32_t *board_memory(Board *board, uint64_t address) {
  return &board->dma.memory[(address - Dma::MEMORY_BASE) / 4];
}
}
