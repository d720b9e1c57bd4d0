#include "symbols/names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

/// The position after the bracket that closes the one at `open`.
std::size_t after_brackets(std::string_view name, std::size_t open) {
  int depth = 0;
  int parentheses = 0;  // Between them, < and > may be operators.
  for (std::size_t at = open; at < name.size(); ++at) {
    const char c = name[at];
    if (c == '(') ++parentheses;
    if (c == ')') --parentheses;
    if (parentheses == 0 && (c == '<' || c == '{' || c == '[')) ++depth;
    if (parentheses == 0 && (c == '>' || c == '}' || c == ']')) --depth;
    if (depth == 0 && parentheses == 0) return at + 1;
  }
  return name.size();
}

/// The length of "operator<<", "operator()" or "operator new[]" at the start of `rest`.
std::size_t operator_length(std::string_view rest) {
  constexpr std::size_t word = std::string_view("operator").size();
  if (rest.substr(word).starts_with("()")) return word + 2;
  if (rest.substr(word).starts_with(' ')) return std::min(rest.find_first_of("(<", word), rest.size());
  return std::min(rest.find_first_not_of("<>=!+-*/%&|^~,[]", word), rest.size());
}

/// Drops the result's type, the parameters and the template arguments.
std::string shorten_demangled(std::string_view name) {
  constexpr std::string_view anonymous = "(anonymous namespace)::";
  std::string shortened;
  for (std::size_t at = 0; at < name.size();) {
    const std::string_view rest = name.substr(at);
    if (rest.starts_with(anonymous)) {
      at += anonymous.size();
    } else if (rest.starts_with("operator") && (shortened.empty() || shortened.back() == ':')) {
      shortened += rest.substr(0, operator_length(rest));
      at += operator_length(rest);
      if (name.substr(at).starts_with(" <")) ++at;
    } else if (rest[0] == '<' || rest[0] == '(' || rest[0] == '[' || rest[0] == '{') {
      if (rest[0] == '<') shortened += "<>";
      if (rest[0] == '{') shortened += rest.starts_with("{lambda") ? "{lambda}" : "{unnamed}";
      at = after_brackets(name, at);
      // Qualifiers follow the parameters, up to the name of something local.
      if (rest[0] == '(' && !shortened.starts_with("decltype") && !shortened.empty())
        at = name.find("::", at);
    } else {
      shortened += name[at++];
      if (shortened.back() == ' ') shortened.clear();
    }
  }
  return shortened;
}

std::string readable_cpp_name(const std::string& symbol) {
  const std::unique_ptr<char, void (*)(void*)> full(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  const std::string name = full ? shorten_demangled(full.get()) : std::string();
  return name.empty() ? symbol : name;
}

/// gfortran, ifort and flang write a module's procedures in their own ways, and put an underscore after
/// others.
std::string readable_fortran_name(std::string_view symbol) {
  if (symbol == "MAIN__" || symbol == "_QQmain") return "MAIN";
  if (const auto at = symbol.find("_MOD_");
      symbol.starts_with("__") && at != std::string_view::npos && at > 2) {
    return text("{}::{}", symbol.substr(2, at - 2), symbol.substr(at + 5));
  }
  if (const auto at = symbol.find('P'); symbol.starts_with("_QM") && at != std::string_view::npos) {
    return text("{}::{}", symbol.substr(3, at - 3), symbol.substr(at + 1));
  }
  if (symbol.size() < 2 || !is_letter(symbol[0]) || !symbol.ends_with('_') || symbol.ends_with("__") ||
      lower(symbol) != symbol) {
    return std::string(symbol);
  }
  symbol.remove_suffix(1);
  const auto at = symbol.find("_mp_");
  return at == std::string_view::npos ? std::string(symbol)
                                      : text("{}::{}", symbol.substr(0, at), symbol.substr(at + 4));
}

}  // namespace

std::string readable_name(std::string_view symbol) {
  if (symbol.starts_with('.')) return std::string(symbol);
  const std::string plain(symbol.substr(0, symbol.find_first_of(".@")));
  const std::string name = plain.starts_with("_Z") ? readable_cpp_name(plain) : readable_fortran_name(plain);
  return symbol.ends_with("@plt") ? text("{}@plt", name) : name;
}

bool is_openmp_body(std::string_view symbol) {
  return symbol.find("._omp_fn.") != std::string_view::npos ||
         symbol.find(".omp_outlined") != std::string_view::npos || symbol.starts_with(".omp_task_entry");
}

bool is_library_function(std::string_view name) {
  static const std::vector<std::string_view> starts = words(
      "std:: __gnu_cxx:: _gfortran_ _gfortrani_ __libc_ _int_ __mem __str _IO_ _dl_ PyDataMem_ npy_alloc_");
  static const std::vector<std::string_view> names = words(
      "malloc calloc realloc posix_memalign aligned_alloc memalign sysmalloc mmap memset memcpy memmove "
      "_start");
  return name.starts_with("operator new") || name.ends_with("@plt") || std::ranges::count(names, name) > 0 ||
         std::ranges::any_of(starts, [&](auto start) { return name.starts_with(start); });
}

}  // namespace numawise
