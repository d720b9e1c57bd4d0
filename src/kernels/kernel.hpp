#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/formula.hpp"
#include "base/source_file.hpp"

namespace numawise {

/// Kernels work on whole lines of this size, whatever the machine's cache line is.
constexpr std::size_t line_bytes = 64;

/// A streaming loop in one precision. The file format is in numawise-kernel(5).
struct Kernel {
  enum class Form {
    read,    ///< a[i]
    assign,  ///< a[i] = formula
    reduce,  ///< s += formula
  };

  /// What a variable of the formula stands for.
  struct Operand {
    bool is_array = false;
    std::size_t position = 0;  ///< In `arrays` or in `scalars`.
  };

  std::string name;  ///< With _sp for single precision.
  std::string about{};
  std::string loop{};
  Form form = Form::read;
  bool is_single = false;
  bool steps_by_line = false;             ///< Only the first element of each line is used.
  std::size_t repeats = 1;                ///< Independent copies of a reduction, fed by the same loads.
  std::vector<std::string> arrays{};      ///< In alphabetical order.
  std::vector<std::string> scalars{};     ///< In order of first use.
  std::optional<std::size_t> written{};   ///< Position in `arrays`.
  std::optional<std::size_t> gathered{};  ///< Of the array that is read at random places, across all threads.
  Formula formula{};                      ///< The right-hand side.
  std::vector<Operand> operands{};        ///< One for each of the formula's variables.

  [[nodiscard]] Kernel in_single_precision() const;

  [[nodiscard]] std::size_t element_bytes() const { return is_single ? sizeof(float) : sizeof(double); }
  [[nodiscard]] std::size_t line_elements() const { return line_bytes / element_bytes(); }
  [[nodiscard]] std::size_t updates_per_line() const { return steps_by_line ? 1 : line_elements(); }
  [[nodiscard]] bool reads(std::size_t array) const;
  /// Whether a sweep starts from what the one before wrote.
  [[nodiscard]] bool is_in_place() const { return written && reads(*written); }
  /// Whether it uses every element of its arrays, in order.
  [[nodiscard]] bool is_contiguous() const { return !steps_by_line && !gathered; }
  /// Whether a product is added to or subtracted from something.
  [[nodiscard]] bool can_fuse() const;

  // All per iteration of the loop, which is called an update.
  [[nodiscard]] std::size_t stores() const { return written ? 1 : 0; }
  [[nodiscard]] std::size_t loads() const { return arrays.size() - stores() + (is_in_place() ? 1 : 0); }
  /// A loop that steps by lines is credited with the whole line, which is what moves between caches.
  [[nodiscard]] std::size_t access_bytes() const { return line_bytes / updates_per_line(); }
  /// What the loop asks for, without the write-allocate reads that a cache may add.
  [[nodiscard]] std::size_t bytes() const { return (loads() + stores()) * access_bytes(); }
  [[nodiscard]] std::size_t flops() const;
};

/// In double precision.
Kernel parse_kernel(const SourceFile& file);

}  // namespace numawise
