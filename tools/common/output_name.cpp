#include "common/output_name.hpp"

#include <unistd.h>

#include <algorithm>

#include "affinity/launcher.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "topology/settings.hpp"

namespace numawise {
namespace {

std::string first_set(char placeholder, const std::vector<std::string>& variables, bool is_for_likwid) {
  for (const std::string& variable : variables) {
    const std::optional<std::string> value = environment_value(variable.c_str());
    if (value) return *value;
  }
  if (is_for_likwid) return "X";
  throw Error(text("-o cannot expand %{}: none of {} is set", placeholder, join(variables, ", ")),
              "run inside a job, or leave it out");
}

std::string expand(char placeholder, bool is_for_likwid) {
  switch (placeholder) {
    case '%': return "%";
    case 'h': return std::string(split(host_name(), '.').front());
    case 'p': return std::to_string(getpid());
    case 'j':
      return first_set(
          'j', {"PBS_JOBID", "SLURM_JOB_ID", "SLURM_JOBID", "LOADL_STEP_ID", "LSB_JOBID", "FLUX_JOB_ID"},
          is_for_likwid);
    case 'r':
      if (const auto identity = identify_rank(current_environment()); identity && identity->rank)
        return std::to_string(*identity->rank);
      return first_set('r', {"PMI_RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID"}, is_for_likwid);
    default:
      throw Error("unknown placeholder in the file name for -o",
                  "use %h, %p, %j, %r, or %% for a percent sign");
  }
}

bool is_all_digits(std::string_view word) { return !word.empty() && std::ranges::all_of(word, is_digit); }

/// Hosts that no file is named after.
bool is_numeric_or_local_host(std::string_view host) {
  const std::vector<std::string_view> parts = split(host, '.');
  return host.empty() || host == "localhost" || host.starts_with('[') ||
         (parts.size() == 4 && std::ranges::all_of(parts, is_all_digits));
}

/// What stands before a port, as in node7:9100/metrics; null if there is no port.
std::optional<std::string_view> host_before_port(std::string_view name) {
  const std::string_view first = split(name, '/').front();
  const std::size_t colon = first.rfind(':');
  if (colon == std::string_view::npos || !is_all_digits(first.substr(colon + 1))) return std::nullopt;
  return first.substr(0, colon);
}

bool is_url(std::string_view name) {
  const std::size_t end = name.find("://");
  return end != std::string_view::npos && std::ranges::all_of(name.substr(0, end), is_letter);
}

}  // namespace

std::string expand_file_name(const std::string& pattern, bool is_for_likwid) {
  std::string path;
  for (std::size_t i = 0; i < pattern.size(); ++i)
    path += pattern[i] == '%' ? expand(pattern[++i], is_for_likwid) : pattern.substr(i, 1);
  return path;
}

bool could_be_address(std::string_view name) {
  return is_url(name) || host_before_port(name) || is_all_digits(name) || is_numeric_or_local_host(name);
}

void refuse_option_or_address(std::string_view option, const std::string& name) {
  const std::string remedy = text("for a file of that name, write ./{}", name);
  if (name.starts_with('-') && name != "-")
    throw Error(text("{} needs a file, but is followed by the option {}", option, quote(name)), remedy);
  const std::optional<std::string_view> host = host_before_port(name);
  if (is_url(name) || (host && is_numeric_or_local_host(*host)))
    throw Error(text("{} writes a file, and sends nothing to an address such as {}", option, quote(name)),
                "name a file, or pipe standard output into a program that sends it");
}

bool is_name_of_format(std::string_view name) {
  return name == "json" || name == "txt" || name == "svg" || name == "html" || name == "xml" ||
         name == "folded";
}

}  // namespace numawise
