#include "symbols/symbols.hpp"

#include "base/format.hpp"
#include "base/strings.hpp"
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
  if (symbol != nullptr && !symbol->name.empty()) return readable_name(symbol->name);
  return text("{}+{:#x}", file_name_of(address.object),
              symbol != nullptr ? symbol->start.offset : address.offset);
}

bool Symbols::has_debug_information(ObjectId object) {
  ElfFile* file = object == no_object ? nullptr : objects_->files[object].debug_file();
  return file != nullptr && file->has_debug_information();
}

std::vector<SourcePlace> Symbols::places_of(CodeAddress address) {
  ElfFile* file = address.object == no_object ? nullptr : objects_->files[address.object].debug_file();
  std::vector<DebugPlace> found = file != nullptr ? file->places(address.offset) : std::vector<DebugPlace>();
  if (found.empty()) found.emplace_back();
  std::vector<SourcePlace> places;
  for (const DebugPlace& place : found) {
    places.push_back(source_place(place, readable_name(place.function), file_name_of(address.object)));
  }
  const Symbol* symbol = function_at(address);
  if (places.back().function.empty() || (symbol != nullptr && !symbol->name.empty())) {
    places.back().function = function_name(address);
  }
  return places;
}

SourcePlace Symbols::definition_of(CodeAddress address) {
  const Symbol* symbol = function_at(address);
  if (symbol != nullptr) address = symbol->start;
  ElfFile* file = address.object == no_object ? nullptr : objects_->files[address.object].debug_file();
  const DebugPlace found =
      file != nullptr ? file->definition(address.offset).value_or(DebugPlace{}) : DebugPlace{};
  const bool is_named = found.function.empty() || (symbol != nullptr && !symbol->name.empty());
  return source_place(found, is_named ? function_name(address) : readable_name(found.function),
                      file_name_of(address.object));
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
