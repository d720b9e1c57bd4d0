// A library that starts a std::thread from its constructor, before the shim's own has run.
#include <thread>

#include "report.h"

__attribute__((constructor)) static void start_early() {
  std::thread([] { report("early", 0); }).join();
}
