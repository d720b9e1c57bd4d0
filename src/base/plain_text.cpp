#include "base/plain_text.hpp"

namespace numawise {
namespace {

void append_utf8(std::string& out, unsigned code) {
  if (code < 0x80) return out.push_back(static_cast<char>(code));
  const unsigned followers = code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3);
  out.push_back(static_cast<char>((0xff80U >> followers) | (code >> (6 * followers))));
  for (unsigned i = followers; i-- > 0;)
    out.push_back(static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3fU)));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](std::size_t at) {
    const unsigned first = static_cast<unsigned char>(bytes[at]);
    const unsigned second = static_cast<unsigned char>(bytes[at + 1]);
    return big_endian ? (first << 8U) | second : (second << 8U) | first;
  };
  std::string utf8;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    unsigned code = unit(at);
    if ((code & 0xfc00U) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      code = 0x10000 + ((code & 0x3ffU) << 10U) + (unit(at) & 0x3ffU);
    }
    append_utf8(utf8, code);
  }
  return utf8;
}

}  // namespace

std::string to_plain_utf8(std::string_view bytes) {
  const bool big_endian = bytes.starts_with("\xfe\xff") || bytes.starts_with('\0');
  const bool little_endian = bytes.starts_with("\xff\xfe") || (bytes.size() > 1 && bytes[1] == '\0');
  const std::string utf8 = big_endian || little_endian ? from_utf16(bytes, big_endian) : std::string(bytes);
  std::string plain;
  for (std::string_view rest = utf8; !rest.empty();) {
    if (rest.starts_with("\xef\xbb\xbf")) {
      rest.remove_prefix(3);
    } else if (rest.starts_with("\r\n") || rest.starts_with("\xc2\xa0")) {
      plain += rest.front() == '\r' ? '\n' : ' ';
      rest.remove_prefix(2);
    } else {
      plain += rest.front() == '\r' ? '\n' : rest.front();
      rest.remove_prefix(1);
    }
  }
  return plain;
}

}  // namespace numawise
