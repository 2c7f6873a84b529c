// sprat throws standard exceptions, whose messages name the operation, the argument and the place.
//
//   std::invalid_argument   a shape, a broken invariant, or a file's contents
//   DTypeError              a dtype that the operation cannot take
//   std::out_of_range       an index or a dimension
//   std::bad_alloc          a result that cannot fit
//   std::system_error       a file that cannot be read or written
#pragma once

#include <stdexcept>

namespace sprat {

class DTypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

}  // namespace sprat
