// Verilator's model, with the interface of the built-in simulator's.
#pragma once
#include "Vtop.h"
#define VERILATED_TOP

double sc_time_stamp() { return 0; }

struct OneThread {
  VerilatedContext own_context;
  OneThread() { own_context.threads(1); }
};

struct Top : OneThread, Vtop {
  Top() : Vtop(&own_context) {}
  void evaluate() { aclk = 0, eval(); }
  void commit() { aclk = 1, eval(); }
};
