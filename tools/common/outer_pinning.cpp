// A tool that runs inside pin or perfctr -C must see the whole list, not the main thread's single entry.
#include <dlfcn.h>

#include <cstdlib>

#include "shim/protocol.h"

namespace numawise {
namespace {

/// Runs after the shim's constructor, and before anything reads the mask. Only the shim can tell its own
/// pinning from that of a taskset in between, so it is the one to undo it.
[[gnu::constructor]] void take_whole_list_from_shim() {
  if (std::getenv(NUMAWISE_PIN_CPUS) == nullptr) return;
  if (void* release = dlsym(RTLD_DEFAULT, "numawise_pin_release_main_thread"))
    reinterpret_cast<void (*)()>(release)();
}

}  // namespace
}  // namespace numawise
