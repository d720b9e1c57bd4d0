#pragma once

#include <dlfcn.h>

#include <string>

#include "base/files.hpp"
#include "base/format.hpp"

namespace numawise {

/// The calls of an optional library, from lib/numawise. A module that was built without its library lacks the
/// symbol.
template <typename Calls>
struct Module {
  const Calls* calls = nullptr;
  std::string obstacle{};

  static Module load(const std::string& file, const char* symbol, const std::string& library) {
    void* handle = dlopen(installed_path("lib/numawise/" + file).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) return {nullptr, text("the {} module cannot be loaded: {}", library, dlerror())};
    const auto* found = static_cast<const Calls*>(dlsym(handle, symbol));
    return {found, found != nullptr ? "" : "numawise was built without " + library};
  }
};

/// Lets C call a C++ function object, which must not throw.
template <typename Function, typename... Arguments>
void call_back(void* function, Arguments... arguments) {
  (*static_cast<Function*>(function))(arguments...);
}

}  // namespace numawise
