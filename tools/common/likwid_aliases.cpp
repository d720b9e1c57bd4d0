#include "common/likwid_aliases.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/id_set.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

void set_default(Arguments& arguments, const char* option, const std::string& value) {
  arguments.options.try_emplace(option, std::vector{value});
}

std::optional<std::string> take_option(Arguments& arguments, const char* option) {
  std::optional<std::string> value = arguments.value(option);
  arguments.options.erase(option);
  return value;
}

void rename_option(Arguments& arguments, const char* from, const char* to) {
  if (const auto value = take_option(arguments, from)) set_default(arguments, to, *value);
}

void adapt_bench(Arguments& arguments) {
  rename_option(arguments, "runtime", "duration");
  if (const auto directory = take_option(arguments, "tempdir")) setenv("TMPDIR", directory->c_str(), 1);
  const std::string file = lower(arguments.value("output").value_or("-"));
  const auto is_suffix = [&](const char* suffix) { return file.ends_with(suffix); };
  if (file != "-" && !arguments.has("csv") && !arguments.has("json") &&
      std::ranges::none_of(std::array{".txt", ".csv", ".json", ".html", ".svg"}, is_suffix)) {
    throw Error("LIKWID's -o saves a kernel's assembly, and these kernels have none",
                "leave it out, or for the results end the name in .txt, .csv or .json");
  }
  const std::string kernel = lower(arguments.value("test").value_or("."));
  const auto holds = [&](const char* part) { return kernel.find(part) != std::string::npos; };
  if (std::ranges::none_of(std::array{".", "/", "_scalar", "_sse", "_avx", "_neon", "_sve"}, holds))
    arguments.options["test"] = {kernel + "_scalar"};
}

constexpr auto likwid_aliases = std::to_array<LikwidAlias>(
    {{"likwid-bench",
      [](Usage& usage) {
        usage.options.insert(usage.options.end(), {{"", "runtime", "TIME", "the same as -s"},
                                                   {"f", "tempdir", "DIR", "the same as setting TMPDIR"}});
      },
      adapt_bench}});

}  // namespace

const LikwidAlias* likwid_alias(std::string_view program_path) {
  const auto* found = std::ranges::find(likwid_aliases, base_name(program_path), &LikwidAlias::name);
  return found == likwid_aliases.end() ? nullptr : found;
}

}  // namespace numawise
