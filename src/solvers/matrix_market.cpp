#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <span>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/input_file.hpp"
#include "base/plain_text.hpp"
#include "base/strings.hpp"
#include "base/system_files.hpp"
#include "solvers/sparse_matrix.hpp"

namespace numawise {
namespace {

struct MatrixEntry {
  std::uint32_t row = 0;
  std::uint32_t column = 0;
  double value = 0;
  std::uint64_t line = 0;

  [[nodiscard]] std::pair<std::uint32_t, std::uint32_t> place() const { return {row, column}; }
  [[nodiscard]] std::string name() const { return text("({}, {})", row + 1, column + 1); }
};

/// Also takes a leading plus, and Fortran's D for the exponent.
std::optional<double> to_real(std::string_view word) {
  std::string digits(word.substr(word.starts_with('+') ? 1 : 0));
  std::ranges::replace_if(
      digits, [](char c) { return c == 'd' || c == 'D'; }, 'e');
  double value = 0;
  const auto [end, failure] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (failure != std::errc() || end != digits.data() + digits.size() || !std::isfinite(value))
    return std::nullopt;
  return value;
}

/// Reads what to_plain_utf8() gives.
class MatrixReader {
 public:
  MatrixReader(std::string path, std::string_view bytes) : path_(std::move(path)), rest_(bytes) {}

  SparseMatrix read() && {
    read_banner();
    read_entries(read_size());
    merge_entries();
    check_entries();
    SparseMatrix matrix{path_, std::vector<std::uint64_t>(rows_ + 1)};
    for (const MatrixEntry& entry : entries_) ++matrix.offsets[entry.row + 1];
    for (std::size_t row = 0; row < rows_; ++row) matrix.offsets[row + 1] += matrix.offsets[row];
    const auto entries = std::make_shared<std::vector<MatrixEntry>>(std::move(entries_));
    const auto offsets = std::make_shared<std::vector<std::uint64_t>>(matrix.offsets);
    matrix.copy_row = [entries, offsets](std::size_t row, std::uint32_t* columns, double* values) {
      for (std::uint64_t i = (*offsets)[row]; i < (*offsets)[row + 1]; ++i) {
        *columns++ = (*entries)[i].column;
        *values++ = (*entries)[i].value;
      }
    };
    return matrix;
  }

  /// Checks the first bytes of a file, which may end in the middle of a line.
  void check_head() && {
    read_banner();
    rest_ = rest_.substr(0, rest_.rfind('\n') + 1);
    if (!MatrixReader(*this).next_words().empty()) read_size();
  }

 private:
  static constexpr const char* needs_definite =
      "conjugate gradients need a symmetric positive definite matrix";

  [[nodiscard]] Error error_at(std::uint64_t line, const std::string& cause,
                               const std::string& remedy) const {
    return Error(text("{}:{}: {}", path_, line, cause), remedy);
  }

  std::string_view next_line() {
    const std::string_view line = rest_.substr(0, rest_.find('\n'));
    rest_.remove_prefix(std::min(line.size() + 1, rest_.size()));
    ++line_;
    return line;
  }

  /// The words of the next line that is neither blank nor a comment; none at the end of the file.
  std::vector<std::string_view> next_words() {
    while (!rest_.empty()) {
      const std::string_view line = next_line();
      if (auto found = words(line.substr(0, line.find_first_of("%#"))); !found.empty()) return found;
    }
    return {};
  }

  void read_banner() {
    if (rest_.starts_with("\x1f\x8b"))
      throw error_at(1, "the file is compressed", "unpack it with gunzip or tar");
    std::string banner;
    while (banner.empty() && !rest_.empty()) banner = lower(trim(next_line()));
    const std::vector<std::string_view> parts =
        words(std::string_view(banner).substr(std::min(banner.find_first_not_of('%'), banner.size())));
    if (parts.size() < 5 || parts[0] != "matrixmarket" || parts[1] != "matrix" ||
        (parts[2] != "coordinate" && parts[2] != "array")) {
      throw error_at(std::max<std::uint64_t>(line_, 1),
                     "this is not the first line of a Matrix Market matrix",
                     "expected %%MatrixMarket matrix coordinate real symmetric, or the like");
    }
    if (parts[3] != "real" && parts[3] != "double" && parts[3] != "integer")
      throw error_at(line_, text("a matrix of {} entries has no real values", quote(parts[3])),
                     needs_definite);
    if (parts[4] != "general" && parts[4] != "symmetric" && parts[4] != "hermitian")
      throw error_at(line_, "the matrix is " + quote(parts[4]), needs_definite);
    is_dense_ = parts[2] == "array";
    is_half_ = parts[4] != "general";
  }

  /// Returns the number of entries that follow.
  std::uint64_t read_size() {
    std::vector<std::uint64_t> numbers;
    for (const std::string_view word : next_words()) numbers.push_back(to_unsigned(word).value_or(0));
    size_line_ = line_;
    if (numbers.size() != (is_dense_ ? 2 : 3) || std::ranges::min(numbers) == 0)
      throw error_at(
          line_, "bad size line",
          is_dense_ ? "expected rows and columns" : "expected rows, columns and entries, all above 0");
    rows_ = numbers[0];
    if (rows_ != numbers[1])
      throw error_at(line_, text("a matrix of {} by {} is not square", rows_, numbers[1]), needs_definite);
    if (rows_ > most_matrix_rows) throw error_at(line_, text("the limit is {} rows", most_matrix_rows), "");
    if (!is_dense_) return numbers[2];
    return is_half_ ? rows_ * (rows_ + 1) / 2 : rows_ * rows_;
  }

  [[nodiscard]] std::uint32_t index_from(std::string_view word) const {
    const double index = to_real(word).value_or(0);  // Some programs write indices as reals.
    if (index >= 1 && index <= static_cast<double>(rows_) && index == std::floor(index))
      return static_cast<std::uint32_t>(index - 1);
    throw error_at(line_, "bad index " + quote(word), text("indices run from 1 to {}", rows_));
  }

  void read_entries(std::uint64_t count) {
    MatrixEntry entry;
    for (std::uint64_t done = 0; done < count; ++done) {
      const std::vector<std::string_view> parts = next_words();
      if (parts.empty())
        throw error_at(line_, text("the file ends after {} of {} entries", done, count), "was it cut short?");
      if (parts.size() != (is_dense_ ? 1 : 3))
        throw error_at(line_, text("an entry has {}", count_of(parts.size(), "field")),
                       is_dense_ ? "expected a value" : "expected row, column and value");
      const std::optional<double> value = to_real(parts.back());
      if (!value)
        throw error_at(line_, "bad value " + quote(parts.back()), "expected a finite number such as -1.5e3");
      if (!is_dense_) entry = {index_from(parts[0]), index_from(parts[1])};
      if (*value != 0 || entry.row == entry.column)
        entries_.push_back({entry.row, entry.column, *value, line_});
      // A dense matrix comes column by column.
      if (is_dense_ && ++entry.row == rows_) entry = {is_half_ ? entry.column + 1 : 0, entry.column + 1};
    }
    if (!next_words().empty())
      throw error_at(line_,
                     text("there are more than the {} entries that line {} declares", count, size_line_),
                     "correct that number");
  }

  [[nodiscard]] const MatrixEntry* find(std::uint32_t row, std::uint32_t column) const {
    const auto found = std::ranges::lower_bound(entries_, std::pair(row, column), {}, &MatrixEntry::place);
    return found != entries_.end() && found->place() == std::pair(row, column) ? &*found : nullptr;
  }

  /// Entries for one place add up, as in the assembly of finite elements. A symmetric file may have either
  /// half, or, against the rules, both.
  void merge_entries() {
    std::ranges::stable_sort(entries_, {}, &MatrixEntry::place);
    std::size_t kept = 0;
    for (const MatrixEntry& entry : entries_) {
      if (kept > 0 && entries_[kept - 1].place() == entry.place()) {
        entries_[kept - 1].value += entry.value;
      } else {
        entries_[kept++] = entry;
      }
    }
    entries_.resize(kept);
    if (!is_half_) return;
    std::vector<MatrixEntry> mirrored;
    for (const MatrixEntry& entry : entries_) {
      if (find(entry.column, entry.row) == nullptr)
        mirrored.push_back({entry.column, entry.row, entry.value, entry.line});
    }
    entries_.insert(entries_.end(), mirrored.begin(), mirrored.end());
    std::ranges::sort(entries_, {}, &MatrixEntry::place);
  }

  void check_entries() const {
    std::vector<double> scales;
    for (std::uint32_t row = 0; row < rows_; ++row) {
      const MatrixEntry* diagonal = find(row, row);
      if (diagonal == nullptr)
        throw error_at(size_line_, text("row {} has no diagonal entry", row + 1), needs_definite);
      if (diagonal->value <= 0)
        throw error_at(diagonal->line, text("the diagonal entry {} is not positive", diagonal->name()),
                       needs_definite);
      scales.push_back(std::sqrt(diagonal->value));
    }
    for (const MatrixEntry& entry : entries_) {
      const double scale = scales[entry.row] * scales[entry.column];
      const MatrixEntry* mirror = find(entry.column, entry.row);
      const double mirrored = mirror != nullptr ? mirror->value : 0;
      // Two halves that were computed apart and then rounded may differ in the last digit that was printed.
      if (std::abs(entry.value - mirrored) > 1e-6 * scale)
        throw error_at(
            entry.line,
            text("entry {} is {}, but its mirror image is {}", entry.name(), entry.value, mirrored),
            needs_definite);
      if (std::abs(entry.value) > scale * (1 + 1e-6))
        throw error_at(entry.line, text("entry {} outweighs its two diagonal entries", entry.name()),
                       needs_definite);
    }
  }

  std::string path_;
  std::string_view rest_;
  std::uint64_t line_ = 0;
  std::uint64_t size_line_ = 0;
  std::uint64_t rows_ = 0;
  bool is_dense_ = false;
  bool is_half_ = false;
  std::vector<MatrixEntry> entries_;
};

}  // namespace

SparseMatrix parse_matrix_market(const std::string& path, std::string_view bytes) {
  return MatrixReader(path, to_plain_utf8(bytes)).read();
}

SparseMatrix read_matrix_market(const std::string& path) {
  // While it is read, a matrix takes several times the room of its text.
  const std::uint64_t limit =
      field_number(read_system_text("/proc/meminfo").value_or(""), "MemAvailable").value_or(UINT32_MAX) / 8;
  const std::optional<std::string> bytes =
      try_read_input(path, limit, [&](std::string_view head, std::size_t& /*limit*/) {
        MatrixReader(path, to_plain_utf8(head)).check_head();
      });
  if (!bytes)
    throw errno_error("cannot read " + quote(path),
                      errno == EFBIG ? "it may take an eighth of the available memory" : "check the path");
  return parse_matrix_market(path, *bytes);
}

}  // namespace numawise
