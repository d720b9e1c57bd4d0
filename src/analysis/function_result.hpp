#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/stacks.hpp"
#include "symbols/libraries.hpp"

// Which functions took the CPU time, as an analysis saves it. Shares are of all sampled CPU time.
namespace numawise {

struct HotLine {
  std::string file{};
  int line = 0;
  double share = 0;
  std::string inlined{};  ///< The inlined function that has this line; empty if it is the function's own.
  std::string text{};     ///< Empty if the source file could not be read, or is newer than the program.

  static void map_json(auto& json, auto& self) {
    json("file", self.file);
    json("line", self.line);
    json("share", self.share);
    json.or_null("inlined", self.inlined);
    json.or_null("text", self.text);
  }
};

/// The time in a function itself and in what is inlined into it, without the functions that it calls.
struct FunctionShare {
  std::string name{};
  std::string object{};
  std::optional<std::string> file{};
  std::optional<int> line{};  ///< Of its definition.
  double share = 0;
  Library library = Library::none;
  /// The part of `share` that is in a runtime for threads or MPI, or in the C library on its behalf. It is
  /// mostly spinning, which the breakdown of time explains.
  double runtime_share = 0;
  std::vector<HotLine> lines{};  ///< The largest first. Only the top functions have any.

  [[nodiscard]] bool is_runtime() const { return runtime_share > share / 2; }

  static void map_json(auto& json, auto& self) {
    json("name", self.name);
    json("object", self.object);
    json("file", self.file);
    json("line", self.line);
    json("share", self.share);
    json("library", self.library);
    json("runtime_share", self.runtime_share);
    json.if_any("lines", self.lines);
  }
};

struct FunctionProfile {
  double sampled_seconds = 0;
  std::vector<FunctionShare> functions{};  ///< The largest first. The smallest are left out.
  std::vector<StackRow> stacks{};

  static void map_json(auto& json, auto& self) {
    json("sampled_seconds", self.sampled_seconds);
    json("functions", self.functions);
    json("stacks", self.stacks);
  }
};

}  // namespace numawise
