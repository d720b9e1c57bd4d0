#include "kernels/dispatch.hpp"

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"

namespace numawise {
namespace {

CompiledKernel pair_with_code(const NumawiseCompiledKernel& code) {
  CompiledKernel compiled{parse_kernel(SourceFile(code.name, code.source))};
  for (const Variant& variant : variants_of(compiled.kernel)) {
    const std::string name = variant.name(compiled.kernel);
    for (const NumawiseCompiledVariant* entry = code.variants; entry->name != nullptr; ++entry) {
      if (name == entry->name) compiled.variants.push_back({variant, name, entry->loop});
    }
  }
  return compiled;
}

std::string widths_that_run_here() {
  std::vector<std::string> suffixes;
  for (const InstructionSet& set : instruction_sets()) {
    if (runs_here({&set})) suffixes.push_back(text("_{}", set.suffix));
  }
  return join(suffixes, ", ");
}

/// The variants that could be fastest: scalar code never is, nor code that leaves FMA unused.
void keep_contenders(CompiledKernel& compiled, bool needs_nontemporal, bool needs_fma) {
  const bool has_fma = std::ranges::any_of(compiled.variants, [](const CompiledVariant& each) {
    return each.variant.uses_fma && runs_here(each.variant);
  });
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) {
    const Variant& variant = each.variant;
    return !runs_here(variant) || variant.set->lanes == 1 || variant.uses_fma != (has_fma || needs_fma) ||
           (needs_nontemporal && !variant.is_nontemporal);
  });
}

void keep_named(CompiledKernel& compiled, const std::string& name) {
  const Kernel& kernel = compiled.kernel;
  std::vector<std::string> names;
  for (const Variant& variant : variants_of(kernel)) {
    if (runs_here(variant)) names.push_back(variant.name(kernel));
    if (variant.name(kernel) != name || runs_here(variant)) continue;
    throw Error(text("this CPU cannot run {}: it lacks {}", name,
                     runs_here({variant.set}) ? "FMA" : variant.set->title),
                text("the widths here are {}, and plain '{}' picks the fastest", widths_that_run_here(),
                     kernel.name));
  }
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) { return each.name != name; });
  if (!compiled.variants.empty()) return;
  const auto reordered = std::ranges::find_if(names, [&](const std::string& each) {
    return std::ranges::is_permutation(split(each, '_'), split(name, '_'));
  });
  const std::string meant = reordered != names.end() ? *reordered : name;
  throw Error(text("{} has no variant {}", kernel.name, quote(name)),
              text("{}bench -l {} lists them", suggest(meant, names), kernel.name));
}

}  // namespace

std::vector<CompiledKernel> built_in_kernels() {
  std::vector<CompiledKernel> kernels;
  for (const auto* const* code = numawise_built_in_kernels(); *code != nullptr; ++code) {
    kernels.push_back(pair_with_code(**code));
  }
  return kernels;
}

CompiledKernel find_kernel(const std::string& name) {
  std::vector<CompiledKernel> kernels = built_in_kernels();
  std::vector<std::string> names;
  CompiledKernel* longest = nullptr;
  for (CompiledKernel& each : kernels) {
    names.push_back(each.kernel.name);
    if (name != each.kernel.name && !name.starts_with(each.kernel.name + "_")) continue;
    if (longest == nullptr || each.kernel.name.size() > longest->kernel.name.size()) longest = &each;
  }
  if (longest != nullptr) return std::move(*longest);
  throw Error("unknown kernel " + quote(name),
              suggest_and_list(name.substr(0, name.find('_')), names, "kernels"));
}

bool runs_here(const Variant& variant) {
  const std::string_view set = variant.set->suffix;
#if defined(__x86_64__)
  if (set == "avx512") return static_cast<bool>(__builtin_cpu_supports("avx512f"));
  if (variant.uses_fma && !static_cast<bool>(__builtin_cpu_supports("fma"))) return false;
  if (set == "avx") return static_cast<bool>(__builtin_cpu_supports("avx2"));
  return set == "scalar" || set == "sse";
#else
  return set == "scalar" || set == "neon";
#endif
}

Stores parse_stores(std::string_view word) {
  if (equal_ignoring_case(word, "auto")) return Stores::any;
  if (equal_ignoring_case(word, "regular")) return Stores::regular;
  if (equal_ignoring_case(word, "nt")) return Stores::nontemporal;
  throw Error("unknown kind of stores " + quote(word), "use auto, regular or nt");
}

CompiledKernel select_variants(std::string_view name, Stores stores, bool plain_only) {
  const std::string wanted = lower(trim(name));
  CompiledKernel compiled = find_kernel(wanted);
  const std::string suffix = wanted.substr(compiled.kernel.name.size());
  const bool names_stores = suffix.starts_with("_mem");
  if (!compiled.kernel.written && (names_stores || stores == Stores::nontemporal)) {
    throw Error(compiled.kernel.name + " stores nothing, so it has no non-temporal variant",
                "leave out _mem and --stores nt");
  }
  if (suffix.empty() || suffix == "_mem" || suffix == "_fma" || suffix == "_mem_fma") {
    keep_contenders(compiled, names_stores, suffix.ends_with("_fma"));
    if (compiled.variants.empty())
      throw Error(text("no variant of {} uses FMA here", compiled.kernel.name), "leave out _fma");
  } else {
    keep_named(compiled, wanted);
  }
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) {
    return (plain_only && !each.variant.is_plain()) ||
           stores == (each.variant.is_nontemporal ? Stores::regular : Stores::nontemporal);
  });
  if (!compiled.variants.empty()) return compiled;
  throw Error(text("{} contradicts --stores or --plain", quote(name)),
              text("leave those out, or ask for plain '{}'", compiled.kernel.name));
}

}  // namespace numawise
