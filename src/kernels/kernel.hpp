#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/source_file.hpp"
#include "formula/formula.hpp"

namespace numawise {

/// A streaming loop over arrays of doubles. The file format is in numawise-kernel(5).
struct Kernel {
  /// What a variable of the formula stands for.
  struct Operand {
    bool is_array = false;
    std::size_t position = 0;  ///< In `arrays` or in `scalars`.
  };

  std::string name;
  std::string about{};
  std::string loop{};
  std::vector<std::string> arrays{};     ///< In alphabetical order.
  std::vector<std::string> scalars{};    ///< In order of first use.
  std::optional<std::size_t> written{};  ///< Position in `arrays`; null if the loop only reads.
  Formula formula{};                     ///< The right-hand side.
  std::vector<Operand> operands{};       ///< One for each of the formula's variables.

  // All per iteration of the loop.
  [[nodiscard]] std::size_t stores() const { return written ? 1 : 0; }
  [[nodiscard]] std::size_t loads() const { return arrays.size() - stores(); }
  /// What the loop asks for, without the write-allocate reads that a cache may add.
  [[nodiscard]] std::size_t bytes() const { return arrays.size() * sizeof(double); }
  [[nodiscard]] std::size_t flops() const;

  /// Whether a product is added to or subtracted from something.
  [[nodiscard]] bool can_fuse() const;
};

Kernel parse_kernel(const SourceFile& file);

}  // namespace numawise
