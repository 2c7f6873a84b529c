#include "io/text/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <memory>
#include <type_traits>

#include "io/calls.hpp"
#include "io/text/numbers.hpp"

namespace sprat::io {
namespace {

using Converter = std::shared_ptr<std::remove_pointer_t<iconv_t>>;

// Python's "latin-1" and "utf-8-sig" are iconv's "latin1" and "utf-8".
std::string respelt(std::string_view encoding) {
  std::string name = lowercase(encoding);
  std::erase_if(name, [](char c) { return c == '-' || c == '_'; });
  if (name.starts_with("utf")) return "utf-" + (name == "utf8sig" ? "8" : name.substr(3));
  return name.starts_with("iso8859") ? "iso-8859-" + name.substr(7) : name;
}

Converter converter(const std::string& from, const char* to) {
  for (const std::string& name : {from, respelt(from)}) {
    auto* const opened = iconv_open(to, name.c_str());
    if (reinterpret_cast<std::intptr_t>(opened) != -1) return {opened, iconv_close};
  }
  kLoad.fail("the encoding ", in_quotes(from), " is not one of iconv's, such as cp1252 or latin1");
}

// As much as fits, or as is valid. Both views are left at what remains of them.
// With no input, it gives any letter that it has held back in case an accent followed.
void convert(const Converter& how, std::string_view& in, std::span<char>& out) {
  char* from = in.empty() ? nullptr : const_cast<char*>(in.data());
  char* to = out.data();
  std::size_t left = in.size();
  std::size_t room = out.size();
  iconv(how.get(), &from, &left, &to, &room);
  in = {from, left};
  out = {to, room};
}

}  // namespace

Bytes::Source decoded(Bytes& bytes, const std::string& encoding, const std::string& name) {
  return [&bytes, encoding, name, how = converter(encoding, "UTF-8")](std::span<char> out) {
    constexpr std::size_t kLongestCharacter = 8;
    std::span<char> room = out;
    while (room.size() == out.size() && !bytes.ahead(kLongestCharacter).empty()) {
      const std::string_view in = bytes.ahead();
      std::string_view rest = in;
      convert(how, rest, room);
      if (rest.size() == in.size()) {
        kLoad.fail(name, ": the ", encoding, " text is truncated or corrupt at byte ",
                   bytes.position());
      }
      bytes.skip(in.size() - rest.size());
    }
    if (std::string_view none; room.size() == out.size()) convert(how, none, room);
    return out.size() - room.size();
  };
}

bool is_utf8(std::string_view text) {
  std::string units(2 * text.size(), '\0');
  std::span<char> room{units};
  convert(converter("UTF-8", "UTF-16LE"), text, room);
  return text.empty();
}

}  // namespace sprat::io
