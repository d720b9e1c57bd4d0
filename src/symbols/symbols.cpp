#include "symbols/symbols.hpp"

#include "base/files.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "symbols/debug_files.hpp"
#include "symbols/names.hpp"
#include "symbols/object_file.hpp"

namespace numawise {
namespace {

const std::string unknown_object_name = "[unknown]";

/// Without "." and "..", which compilers leave in the paths of headers.
std::string plain_source_path(std::string_view path) {
  std::vector<std::string> kept;
  for (const std::string_view part : split(path, '/')) {
    if (part == ".." && !kept.empty() && !kept.back().empty() && kept.back() != "..") {
      kept.pop_back();
    } else if (part != "." && (!part.empty() || kept.empty())) {
      kept.emplace_back(part);
    }
  }
  return join(kept, "/");
}

SourcePlace source_place(const DebugPlace& found, std::string function, const std::string& object) {
  SourcePlace place{.function = std::move(function), .object = object};
  if (!found.file.empty()) place.file = plain_source_path(found.file);
  if (found.line > 0) place.line = found.line;
  return place;
}

/// Up to version 16, clang names an OpenMP body ".omp_outlined.", without the function that holds it.
bool is_anonymous_body(std::string_view symbol) { return symbol.starts_with('.') && is_openmp_body(symbol); }

}  // namespace

Symbols::Symbols() : objects_(std::make_unique<Objects>()) { elf_module(); }

Symbols::~Symbols() = default;

const std::string& Symbols::path_of(ObjectId object) const {
  return object == no_object ? unknown_object_name : objects_->files[object].path();
}

const std::string& Symbols::file_name_of(ObjectId object) const {
  return object == no_object ? unknown_object_name : objects_->files[object].file_name();
}

Library Symbols::library_of(ObjectId object) const {
  return object == no_object ? Library::none : objects_->files[object].library();
}

const Symbol* Symbols::function_at(CodeAddress address) {
  return address.object == no_object ? nullptr : objects_->files[address.object].function_at(address.offset);
}

std::span<const std::uint8_t> Symbols::code_at(CodeAddress address) {
  if (address.object == no_object) return {};
  return objects_->files[address.object].code_at(address.offset);
}

std::string Symbols::function_name(CodeAddress address) {
  if (address.object == no_object) return unknown_object_name;
  const Symbol* symbol = function_at(address);
  // The bodies usually follow their function.
  for (const Symbol* holder = symbol; holder != nullptr && is_anonymous_body(symbol->name);) {
    holder = objects_->files[address.object].function_before(holder->start.offset);
    if (holder != nullptr && !holder->name.starts_with('.')) symbol = holder;
  }
  if (symbol != nullptr && !symbol->name.empty()) return readable_name(symbol->name);
  // The names of Python's extensions go on with its version and platform.
  const std::string& file = file_name_of(address.object);
  return text("{}+{:#x}", file.substr(0, file.find(".cpython-")),
              symbol != nullptr ? symbol->start.offset : address.offset);
}

ElfFile* Symbols::Objects::debug_file_of(ObjectId object) {
  return object == no_object ? nullptr : files[object].debug_file();
}

bool Symbols::has_debug_information(ObjectId object) {
  ElfFile* file = objects_->debug_file_of(object);
  return file != nullptr && file->open_debug_information();
}

std::optional<std::string> Symbols::debuginfod_problem() {
  if (!wants_debuginfod() || (debuginfod_library() != nullptr && environment_value("DEBUGINFOD_URLS")))
    return std::nullopt;
  return text(
      "NUMAWISE_DEBUGINFOD is set, but {}, so no debug information was downloaded.",
      debuginfod_library() == nullptr ? "libdebuginfod is not installed" : "DEBUGINFOD_URLS names no server");
}

std::string Symbols::Objects::real_name(Symbols& symbols, CodeAddress address,
                                        const std::string& debug_name) {
  const Symbol* symbol = symbols.function_at(address);
  const std::string& name = symbol != nullptr && !symbol->name.empty() ? symbol->name : debug_name;
  if (is_anonymous_body(name)) {
    if (const std::optional<DebugPlace>& found = holder_of(symbol != nullptr ? symbol->start : address, "")) {
      return readable_name(found->function);
    }
  }
  return name.empty() || is_anonymous_body(name) ? symbols.function_name(address) : readable_name(name);
}

const std::optional<DebugPlace>& Symbols::Objects::holder_of(CodeAddress body, std::string_view name) {
  const auto [known, is_new] = holders.try_emplace(body);
  if (ElfFile* file = is_new ? debug_file_of(body.object) : nullptr)
    known->second = file->holder(body.offset, name);
  return known->second;
}

std::vector<SourcePlace> Symbols::places_of(CodeAddress address) {
  ElfFile* file = objects_->debug_file_of(address.object);
  std::vector<DebugPlace> found = file != nullptr ? file->places(address.offset) : std::vector<DebugPlace>();
  if (found.empty()) found.emplace_back();
  // With -g, clang splits a body in two, and inlines the part that has the statements.
  while (found.size() > 1 && is_openmp_body(found[found.size() - 2].function)) found.pop_back();
  std::vector<SourcePlace> places;
  for (const DebugPlace& place : found) {
    const bool is_real = &place == &found.back();
    places.push_back(source_place(
        place, is_real ? objects_->real_name(*this, address, place.function) : readable_name(place.function),
        file_name_of(address.object)));
  }
  return places;
}

SourcePlace Symbols::definition_of(CodeAddress address) {
  if (const Symbol* symbol = function_at(address)) address = symbol->start;
  ElfFile* file = objects_->debug_file_of(address.object);
  const DebugPlace found =
      file != nullptr ? file->definition(address.offset).value_or(DebugPlace{}) : DebugPlace{};
  return source_place(found, objects_->real_name(*this, address, found.function),
                      file_name_of(address.object));
}

SourcePlace Symbols::declaration_of(CodeAddress variable) {
  if (variable.object == no_object) return {unknown_object_name, unknown_object_name};
  const Symbol* symbol = objects_->files[variable.object].variable_at(variable.offset);
  ElfFile* file = objects_->debug_file_of(variable.object);
  const std::optional<DebugPlace> found =
      file != nullptr ? file->declaration(variable.offset, objects_->seconds_for_variables) : std::nullopt;
  return source_place(found.value_or(DebugPlace{}),
                      symbol != nullptr ? readable_name(symbol->name) : function_name(variable),
                      file_name_of(variable.object));
}

SourcePlace Symbols::holder_of(CodeAddress address) {
  const Symbol* symbol = function_at(address);
  if (symbol != nullptr && is_openmp_body(symbol->name)) {
    const std::string name = symbol->name.substr(0, symbol->name.find('.'));
    if (const std::optional<DebugPlace>& found = objects_->holder_of(symbol->start, name)) {
      return source_place(*found, readable_name(found->function), file_name_of(address.object));
    }
  }
  return definition_of(address);
}

SourcePlace Symbols::users_place(std::span<const CodeAddress> stack) {
  std::optional<SourcePlace> without_line;
  for (const CodeAddress address : stack) {
    if (address.object == no_object || library_of(address.object) != Library::none) continue;
    for (SourcePlace& place : places_of(address)) {
      if (is_library_function(place.function) || (place.file && is_system_source(*place.file))) continue;
      if (place.line) return std::move(place);
      if (!without_line) without_line = std::move(place);
    }
  }
  if (without_line) return *without_line;
  // All of it is in libraries, as under Python. The caller of the allocator says most.
  for (const CodeAddress address : stack) {
    const Library library = library_of(address.object);
    if (library != Library::c_library && library != Library::allocator && library != Library::recorder &&
        !is_library_function(function_name(address))) {
      return places_of(address).back();
    }
  }
  return places_of(stack.empty() ? CodeAddress{} : stack.front()).back();
}

}  // namespace numawise
