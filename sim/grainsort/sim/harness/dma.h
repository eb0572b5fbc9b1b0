// A register-level model of the AXI DMA 7.1 in simple mode, 32 bits wide, after PG021.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Not a std::vector, which would take a quarter of the time that a small design compiles in.
struct Memory {
  uint32_t *words = nullptr;
  size_t size = 0;

  Memory() = default;
  Memory(const Memory &) = delete;
  ~Memory() { free(words); }
  void grow(size_t more) {
    if (!(words = (uint32_t *)realloc(words, (size + more + 1) * sizeof *words))) abort();
    memset(words + size, 0, more * sizeof *words);
    size += more;
  }
};

struct Beat {
  uint32_t data = 0;
  bool last = false;
  bool valid = false;
};

// Each strikes once, at the next word that it applies to. sim/faults.py has the same numbers.
enum class Fault : uint32_t { NONE, STALL, EARLY_TLAST, MISSING_TLAST, BUS_ERROR };

class Dma {
 public:
#ifdef HIGH_MEMORY  // buffers lie where only both halves of an address reach them
  static constexpr uint64_t MEMORY_BASE = HIGH_MEMORY;
#else
  static constexpr uint64_t MEMORY_BASE = 0x10000000;
#endif
  Memory &memory;
  Fault send_fault = Fault::NONE, receive_fault = Fault::NONE;

  explicit Dma(Memory &memory) : memory(memory) {}

  uint32_t read(uint32_t offset) const {
    const Channel &channel = offset < RECEIVE ? send : receive;
    switch (offset < RECEIVE ? offset : offset - RECEIVE) {
      case CONTROL: return channel.control | (resetting ? RESET : 0);
      case STATUS: return channel.status;
      case ADDRESS: return channel.address;
      case ADDRESS_HIGH: return channel.address_high;
      case LENGTH: return channel.length;
      default: return 0;
    }
  }

  void write(uint32_t offset, uint32_t value) {
    if (resetting) return;
    Channel &channel = offset < RECEIVE ? send : receive;
    switch (offset < RECEIVE ? offset : offset - RECEIVE) {
      case CONTROL:
        if (value & RESET) reset();
        else channel.set_control(value);
        break;
      case STATUS: channel.status &= ~(value & (COMPLETED | ERROR_IRQ)); break;
      case ADDRESS: channel.address = value; break;
      case ADDRESS_HIGH: channel.address_high = MEMORY_BASE >> 32 ? value : 0; break;
      case LENGTH: channel.start(value & LENGTH_MASK); break;
    }
  }

  // Either channel's reset bit resets both.
  void reset() {
    send = receive = Channel();
    offered = Beat();
    beats_in = beats_out = 0;
    resetting = RESET_CYCLES;
  }

  const Beat &offering() const { return offered; }
  // The receiver takes a few beats even when it is not armed.
  bool accepting() const { return !resetting && beats_in - beats_out < UNARMED_BEATS; }
  bool busy() const { return send.active || receive.active || resetting; }

  // One clock edge: whether the offered beat was taken, and the beat that came in, if valid.
  void clock(bool taken, const Beat &incoming) {
    if (resetting) {
      resetting--;
      return;
    }
    if (incoming.valid) arrived[beats_in++ % UNARMED_BEATS] = incoming;
    if (taken) {
      if (send.moved >= send.length) send.complete();
      offered = Beat();
    }
    if (!offered.valid && send.due()) fetch();
    if (receive.due() && beats_in != beats_out) store();
  }

 private:
  enum : uint32_t {
    CONTROL = 0x00, STATUS = 0x04, ADDRESS = 0x18, ADDRESS_HIGH = 0x1C, LENGTH = 0x28,
    RECEIVE = 0x30
  };
  enum : uint32_t { RUN = 1, RESET = 4, CONTROL_DEFAULT = 0x10002 };
  enum : uint32_t {
    HALTED = 1, IDLE = 2, INTERNAL_ERROR = 0x10, SLAVE_ERROR = 0x20, DECODE_ERROR = 0x40,
    COMPLETED = 0x1000, ERROR_IRQ = 0x4000
  };
  enum : uint32_t {
    LENGTH_MASK = (1u << 26) - 1, UNARMED_BEATS = 4, RESET_CYCLES = 16, START_CYCLES = 32
  };

  struct Channel {
    uint32_t control = CONTROL_DEFAULT, status = HALTED, address = 0, address_high = 0, length = 0;
    uint32_t moved = 0, starting = 0;
    bool active = false, stalled = false;  // only a reset ends a stall

    void set_control(uint32_t value) {
      if (status & (INTERNAL_ERROR | SLAVE_ERROR | DECODE_ERROR)) return;  // only a reset helps
      control = value | (CONTROL_DEFAULT & 2);
      if (value & RUN) status &= ~HALTED;
      else halt();
    }
    void start(uint32_t bytes) {
      if (!bytes || (status & HALTED)) return;
      length = bytes, moved = 0, starting = START_CYCLES, active = true;
      status &= ~IDLE;
    }
    bool due() { return active && !stalled && !(starting && starting--); }
    void complete() { active = false, status |= IDLE | COMPLETED; }
    void halt() { active = false, control &= ~RUN, status = (status | HALTED) & ~IDLE; }
    void fail(uint32_t cause) { halt(), status |= cause | ERROR_IRQ; }
  };

  Channel send, receive;
  Beat offered;
  Beat arrived[UNARMED_BEATS];
  uint32_t beats_in = 0, beats_out = 0;
  uint32_t resetting = 0;

  static bool strikes(Fault &pending, Fault fault) {
    if (pending != fault) return false;
    pending = Fault::NONE;
    return true;
  }

  static bool tlast(bool last, Fault &pending) {
    return last != strikes(pending, last ? Fault::MISSING_TLAST : Fault::EARLY_TLAST);
  }

  uint32_t *next_word(Channel &channel, Fault &pending) {
    if (strikes(pending, Fault::STALL)) return channel.stalled = true, nullptr;
    if (strikes(pending, Fault::BUS_ERROR)) return channel.fail(SLAVE_ERROR), nullptr;
    const uint64_t start = uint64_t{channel.address_high} << 32 | channel.address;
    const uint64_t offset = start + channel.moved - MEMORY_BASE;
    if (offset % 4 || offset / 4 >= memory.size) {
      channel.fail(DECODE_ERROR);
      return nullptr;
    }
    channel.moved += 4;
    return &memory.words[offset / 4];
  }

  void fetch() {
    const uint32_t *word = next_word(send, send_fault);
    if (word) offered = {*word, tlast(send.moved >= send.length, send_fault), true};
  }

  void store() {
    if (receive.moved >= receive.length) return receive.fail(INTERNAL_ERROR);
    uint32_t *word = next_word(receive, receive_fault);
    if (!word) return;
    const Beat beat = arrived[beats_out++ % UNARMED_BEATS];
    *word = beat.data;
    if (tlast(beat.last, receive_fault)) receive.length = receive.moved, receive.complete();
  }
};
