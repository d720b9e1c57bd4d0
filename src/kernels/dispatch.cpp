#include "kernels/dispatch.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>

#include "base/format.hpp"
#include "base/strings.hpp"
#include "kernels/user_kernel.hpp"

namespace numawise {
namespace {

/// A request, cut into the kernel and what it says about variants.
struct KernelRequest {
  Kernel kernel;
  std::string suffix;
  const NumawiseCompiledVariant* code = nullptr;
  std::optional<std::string> path{};

  [[nodiscard]] std::string name_of(const std::string& variant_suffix) const {
    if (!path) return kernel.name + variant_suffix;
    const std::string all = (kernel.is_single ? "_sp" : "") + variant_suffix;
    return all.empty() ? *path : text("{}:{}", *path, all.substr(1));
  }
};

bool is_of_this_architecture(const InstructionSet& set) {
#if defined(__x86_64__)
  return set.suffix != "neon" && set.suffix != "sve";
#else
  return set.is_scalar() || set.suffix == "neon" || set.suffix == "sve";
#endif
}

NumawiseLoop* loop_in(const NumawiseCompiledVariant* table, const std::string& suffix) {
  for (; table != nullptr && table->suffix != nullptr; ++table) {
    if (suffix == table->suffix) return table->loop;
  }
  return nullptr;
}

CompiledKernel with_variants(const KernelRequest& request) {
  CompiledKernel compiled{request.kernel};
  for (const Variant& variant : variants_of(request.kernel)) {
    const std::string suffix = variant.suffix();
    if (is_of_this_architecture(*variant.set))
      compiled.variants.push_back({variant, request.name_of(suffix), loop_in(request.code, suffix)});
  }
  return compiled;
}

KernelRequest in_its_precision(const Kernel& kernel, const std::string& suffix,
                               const NumawiseCompiledKernel& code) {
  if (suffix != "_sp" && !suffix.starts_with("_sp_")) return {kernel, suffix, code.in_double};
  return {kernel.in_single_precision(), suffix.substr(3), code.in_single};
}

KernelRequest from_file(std::string path) {
  std::string suffix;
  if (const std::size_t colon = path.rfind(':');
      colon != std::string::npos && access(path.c_str(), F_OK) != 0) {
    suffix = "_" + lower(path.substr(colon + 1));
    path.resize(colon);
  }
  if (lower(path).ends_with(".ptt")) {
    throw Error(quote(path) + " is in LIKWID's assembly format",
                "write the loop as one line, as in numawise-kernel(5)");
  }
  KernelRequest request = in_its_precision(parse_kernel(SourceFile::read(path)), suffix, {});
  request.path = path;
  return request;
}

KernelRequest parse_request(std::string_view source) {
  if (source.find_first_of("./") != std::string_view::npos) return from_file(std::string(source));
  const std::string name = lower(trim(source));
  std::vector<std::string> names;
  const NumawiseCompiledKernel* longest = nullptr;
  for (const NumawiseCompiledKernel* code = numawise_built_in_kernels; code->name != nullptr; ++code) {
    const std::string& own = names.emplace_back(code->name);
    if (name != own && !name.starts_with(own + "_")) continue;
    if (longest == nullptr || own.size() > std::string_view(longest->name).size()) longest = code;
  }
  if (longest != nullptr) {
    const Kernel kernel = parse_kernel(SourceFile(longest->name, longest->source));
    return in_its_precision(kernel, name.substr(kernel.name.size()), *longest);
  }
  if (access(std::string(source).c_str(), F_OK) == 0) return from_file(std::string(source));
  if (const std::string file = text("{}.txt", source); access(file.c_str(), F_OK) == 0)
    throw Error("unknown kernel " + quote(source), text("did you mean {}?", quote(file)));
  throw Error("unknown kernel " + quote(source),
              suggest_and_list(name.substr(0, name.find('_')), names, "kernels"));
}

std::string widths_that_run_here() {
  std::vector<std::string> suffixes;
  for (const InstructionSet& set : instruction_sets()) {
    if (runs_here({&set})) suffixes.push_back(text("_{}", set.suffix));
  }
  return join(suffixes, ", ");
}

/// The variants that could be fastest. Scalar code never is for a contiguous loop. Code that leaves FMA
/// unused can be only if it stores: on Zen 3, an FMA and a store hinder each other.
void keep_contenders(CompiledKernel& compiled, const std::string& suffix) {
  const bool has_fma = std::ranges::any_of(compiled.variants, [](const CompiledVariant& each) {
    return each.variant.uses_fma && runs_here(each.variant);
  });
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) {
    const Variant& variant = each.variant;
    const bool is_either_allowed = has_fma && suffix.empty() && variant.set->is_tuned &&
                                   variant.stores == StoreKind::regular && compiled.kernel.written;
    return !runs_here(variant) || (variant.set->is_scalar() && compiled.kernel.is_contiguous()) ||
           (variant.uses_fma != (has_fma || suffix.ends_with("_fma")) && !is_either_allowed) ||
           (suffix.starts_with("_mem") && variant.stores != StoreKind::nontemporal);
  });
}

void keep_named(CompiledKernel& compiled, const KernelRequest& request) {
  const std::string name = request.name_of(request.suffix);
  std::vector<std::string> names;
  std::string meant = name;
  for (const Variant& variant : variants_of(request.kernel)) {
    const std::string suffix = variant.suffix();
    if (runs_here(variant)) names.push_back(request.name_of(suffix));
    if (std::ranges::is_permutation(split(suffix, '_'), split(request.suffix, '_')))
      meant = request.name_of(suffix);
    if (suffix != request.suffix || runs_here(variant)) continue;
    throw Error(text("this CPU cannot run {}: it lacks {}", name,
                     runs_here({variant.set}) ? "FMA" : variant.set->title),
                text("the widths here are {}, and plain '{}' picks the fastest", widths_that_run_here(),
                     request.name_of("")));
  }
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) { return each.name != name; });
  if (!compiled.variants.empty()) return;
  throw Error(text("{} has no variant {}", request.kernel.name, quote(name)),
              text("{}bench -l {} lists them", suggest(meant, names), request.name_of("")));
}

}  // namespace

std::vector<CompiledKernel> built_in_kernels() {
  std::vector<CompiledKernel> kernels;
  for (const NumawiseCompiledKernel* code = numawise_built_in_kernels; code->name != nullptr; ++code) {
    for (const char* precision : {"", "_sp"})
      kernels.push_back(find_kernel(text("{}{}", code->name, precision)));
  }
  return kernels;
}

CompiledKernel find_kernel(const std::string& request) { return with_variants(parse_request(request)); }

bool runs_here(const Variant& variant) {
  const std::string_view set = variant.set->suffix;
  if (!is_of_this_architecture(*variant.set)) return false;
#if defined(__x86_64__)
  if (set == "avx512") return static_cast<bool>(__builtin_cpu_supports("avx512f"));
  if (variant.uses_fma && !static_cast<bool>(__builtin_cpu_supports("fma"))) return false;
  return set != "avx" || static_cast<bool>(__builtin_cpu_supports("avx2"));
#else
  return set != "sve" || (getauxval(AT_HWCAP) & HWCAP_SVE) != 0;
#endif
}

Stores parse_stores(std::string_view word) {
  if (equal_ignoring_case(word, "auto")) return Stores::any;
  if (equal_ignoring_case(word, "regular")) return Stores::regular;
  if (equal_ignoring_case(word, "nt")) return Stores::nontemporal;
  throw Error("unknown kind of stores " + quote(word), "use auto, regular or nt");
}

CompiledKernel select_variants(std::string_view source, Stores stores, bool plain_only) {
  const KernelRequest request = parse_request(source);
  const std::string& suffix = request.suffix;
  const Kernel& kernel = request.kernel;
  CompiledKernel compiled = with_variants(request);
  if ((!kernel.written || !kernel.is_contiguous()) &&
      (suffix.starts_with("_mem") || stores == Stores::nontemporal)) {
    throw Error(text("{} stores {}, so it has no non-temporal variant", kernel.name,
                     kernel.written ? "single elements" : "nothing"),
                "leave out _mem and --stores nt");
  }
  if (suffix.empty() || suffix == "_mem" || suffix == "_fma" || suffix == "_mem_fma") {
    keep_contenders(compiled, suffix);
    if (compiled.variants.empty())
      throw Error(text("no variant of {} uses FMA here", kernel.name), "leave out _fma");
  } else {
    keep_named(compiled, request);
  }
  std::erase_if(compiled.variants, [&](const CompiledVariant& each) {
    const StoreKind wanted = stores == Stores::regular ? StoreKind::regular : StoreKind::nontemporal;
    return (plain_only && !each.variant.is_plain()) ||
           (stores != Stores::any && each.variant.stores != wanted);
  });
  if (!compiled.variants.empty()) return compiled;
  throw Error(text("{} contradicts --stores or --plain", quote(source)),
              text("leave those out, or ask for plain '{}'", request.name_of("")));
}

void provide_code(CompiledKernel& compiled) {
  if (compiled.variants.front().loop != nullptr) return;
  std::vector<Variant> variants;
  for (const CompiledVariant& each : compiled.variants) variants.push_back(each.variant);
  const NumawiseCompiledVariant* code = compile_variants(compiled.kernel, variants);
  for (CompiledVariant& each : compiled.variants) each.loop = loop_in(code, each.variant.suffix());
}

}  // namespace numawise
