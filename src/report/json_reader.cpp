#ifdef __SSE2__
#define RAPIDJSON_SSE2  // Skips blanks 16 at a time.
#endif
#include <rapidjson/reader.h>

#include <charconv>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/strings.hpp"
#include "report/value.hpp"

namespace numawise {
namespace {

constexpr std::size_t deepest = 32;

/// Builds a Value from the parser's events. RapidJSON prescribes the names of the public functions.
// NOLINTBEGIN(readability-identifier-naming)
class ValueBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, ValueBuilder> {
 public:
  explicit ValueBuilder(std::string_view unwanted) : unwanted_(unwanted), levels_(deepest + 1) {}

  bool Null() { return add(); }
  bool Bool(bool flag) { return add(flag); }
  bool String(const char* bytes, std::size_t size, bool /*copy*/) {
    return levels_[depth_].is_unwanted || add(std::string(bytes, size));
  }
  bool StartArray() { return open(false); }
  bool StartObject() { return open(true); }
  bool EndArray(std::size_t /*count*/) { return add(std::exchange(levels_[depth_--].items, {})); }

  /// The standard library is exact, and faster than RapidJSON's exact mode.
  bool RawNumber(const char* digits, std::size_t size, bool /*copy*/) {
    if (levels_[depth_].is_unwanted) return true;
    double number = 0;
    return std::from_chars(digits, digits + size, number).ec == std::errc() && add(number);
  }

  bool Key(const char* bytes, std::size_t size, bool /*copy*/) {
    Level& level = levels_[depth_];
    level.key = {bytes, size};
    level.is_unwanted = levels_[depth_ - 1].is_unwanted || (!unwanted_.empty() && level.key == unwanted_);
    return true;
  }

  bool EndObject(std::size_t /*count*/) { return add(std::exchange(levels_[depth_--].members, {})); }

  [[nodiscard]] bool is_too_deep() const { return depth_ > deepest; }
  Value take_whole() { return std::move(levels_.front().items.back()); }

 private:
  /// An array or an object that is still open.
  struct Level {
    bool is_object = false;
    bool is_unwanted = false;  ///< What comes next is, or lies within, a member that is left out.
    std::string_view key{};
    Value::Array items{};
    Value::Object members{};
  };

  /// Constructs a Value in its place.
  template <typename... Content>
  bool add(Content&&... content) {
    Level& level = levels_[depth_];
    if (level.is_unwanted) return true;
    if (!level.is_object) {
      level.items.emplace_back(std::forward<Content>(content)...);
    } else {
      level.members.emplace_back(std::piecewise_construct, std::tuple(level.key),
                                 std::forward_as_tuple(std::forward<Content>(content)...));
    }
    return true;
  }

  bool open(bool is_object) {
    constexpr std::size_t usual_members = 14;
    if (++depth_ > deepest) return false;
    levels_[depth_].is_object = is_object;
    levels_[depth_].is_unwanted = levels_[depth_ - 1].is_unwanted;
    if (is_object && !levels_[depth_].is_unwanted) levels_[depth_].members.reserve(usual_members);
    return true;
  }

  std::string_view unwanted_;
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

Value parse_json(std::string_view source, std::string_view unwanted) {
  if (trim(source).empty()) throw Error("it is empty");
  // The parser decodes strings in place, and reads up to 16 bytes ahead.
  std::string copy;
  copy.reserve(source.size() + 16);
  copy = source;
  rapidjson::InsituStringStream stream(copy.data() + (source.starts_with("\xef\xbb\xbf") ? 3 : 0));
  ValueBuilder builder(unwanted);
  const rapidjson::ParseResult result =
      rapidjson::Reader().Parse<rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag>(stream,
                                                                                                     builder);
  const auto position = static_cast<std::size_t>(stream.src_ - copy.data());
  if (builder.is_too_deep()) throw Error(text("it is nested more than {} deep", deepest));
  // The parser takes a zero byte for the end.
  if (!result.IsError() && position == source.size()) return builder.take_whole();
  throw Error(position >= source.size() ? "it is cut short"
                                        : text("it is not JSON at byte {}", position + 1));
}

}  // namespace numawise
