// CXXRTL tests every register for a change at every clock edge, and with real data the CPU cannot
// predict those branches. Nothing observes changes here, so registers are simply copied.
#pragma once
#include <cxxrtl/cxxrtl.h>

#define COPY_1(BITS) \
  template <> \
  template <> \
  CXXRTL_ALWAYS_INLINE bool cxxrtl::wire<BITS>::commit(cxxrtl::observer &) { \
    const bool changed = curr != next; \
    curr = next; \
    return changed; \
  }
#define COPY_4(BITS) COPY_1(BITS) COPY_1(BITS + 1) COPY_1(BITS + 2) COPY_1(BITS + 3)
#define COPY_16(BITS) COPY_4(BITS) COPY_4(BITS + 4) COPY_4(BITS + 8) COPY_4(BITS + 12)
COPY_16(1) COPY_16(17) COPY_16(33) COPY_16(49)
