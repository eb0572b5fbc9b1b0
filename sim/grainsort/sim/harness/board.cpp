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
  Top top;
  Memory memory;
  Dma dma{memory};
#ifdef CAPTURE_BASE
  Camera camera{top, Dma(memory)};
#endif
  uint64_t cycles = 0, last_traffic = 0;

  // Compute the coming clock edge. Until `finish_cycle`, the ports show what that edge samples.
  void begin_cycle() {
#ifdef HAS_DMA
    top.s_axis_tvalid = dma.offering().valid;
    top.s_axis_tdata = dma.offering().data;
    top.s_axis_tlast = dma.offering().last;
    top.m_axis_tready = dma.accepting();
#endif
#ifdef CAPTURE_BASE
    camera.begin_cycle();
#endif
    top.evaluate();
  }

  void finish_cycle() {
    bool taken = false;
    Beat incoming;
#ifdef HAS_DMA
    taken = dma.offering().valid && top.s_axis_tready;
    incoming = {uint32_t(top.m_axis_tdata), bool(top.m_axis_tlast),
                dma.accepting() && top.m_axis_tvalid};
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
    top.aresetn = false;
    dma.reset();
    run(20);
    top.aresetn = true;
  }

  bool read_shell(uint32_t offset, uint32_t &value) {
    top.s_axi_araddr = offset;
    top.s_axi_arvalid = true;
    top.s_axi_rready = true;
    for (int waited = 0; waited < TIMEOUT_CYCLES; waited++) {
      begin_cycle();
      bool addressed = top.s_axi_arready;
      bool answered = top.s_axi_rvalid, okay = !top.s_axi_rresp;
      value = top.s_axi_rdata;
      finish_cycle();
      if (addressed) top.s_axi_arvalid = false;
      if (answered) return okay;
    }
    return false;
  }

  bool write_shell(uint32_t offset, uint32_t value) {
    top.s_axi_awaddr = offset;
    top.s_axi_wdata = value;
    top.s_axi_wstrb = 0xFu;
    top.s_axi_awvalid = true;
    top.s_axi_wvalid = true;
    top.s_axi_bready = true;
    for (int waited = 0; waited < TIMEOUT_CYCLES; waited++) {
      begin_cycle();
      bool addressed = top.s_axi_awready, taken = top.s_axi_wready;
      bool answered = top.s_axi_bvalid, okay = !top.s_axi_bresp;
      finish_cycle();
      if (addressed) top.s_axi_awvalid = false;
      if (taken) top.s_axi_wvalid = false;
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
  Fault &pending = receiving ? board->dma.receive_fault : board->dma.send_fault;
  const Fault before = pending;
  pending = fault;
  return before;
}

uint64_t board_allocate(Board *board, uint32_t words) {
  size_t used = board->memory.size;
  board->memory.grow(words);
  return Dma::MEMORY_BASE + 4 * used;
}

uint32_t *board_memory(Board *board, uint64_t address) {
  return &board->memory.words[(address - Dma::MEMORY_BASE) / 4];
}
}
