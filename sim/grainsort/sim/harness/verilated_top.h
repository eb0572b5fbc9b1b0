// Verilator's model behind the part of CXXRTL's interface that the board uses.
// The build defines PORTS as PORT(CXXRTL's name, Verilator's name) for each port.
#pragma once
#include "Vtop.h"
#define VERILATED_TOP

double sc_time_stamp() { return 0; }

namespace cxxrtl_design {

template <class Word>
struct Port {
  Word &word;
  template <class T> void set(T value) { word = value; }
  template <class T> T get() const { return word; }
};

struct p_top {
  VerilatedContext context;
  struct OneThread {
    OneThread(VerilatedContext &context) { context.threads(1); }
  } one_thread{context};
  Vtop model{&context};
#define PORT(member, name) \
  Port<std::remove_reference_t<decltype(Vtop::name)>> member{model.name};
  PORTS
  Port<CData> prev_p_aclk{model.aclk};

  bool eval() { return model.aclk = 0, model.eval(), true; }
  void step() { eval(); }
  void commit() { model.aclk = 1, model.eval(); }
};

}  // namespace cxxrtl_design
