#pragma once

#include <variant>

#include "io/origin.hpp"
#include "sprat/io.hpp"

namespace sprat::io {

struct Loaded {
  std::variant<SparseTensor, Array> contents;
  NodeIds ids = {};  ///< If it `renumbers`.
};

/// What `load_any` and `load_renumbered` both do.
Loaded load_text(const Origin& origin, const LoadOptions& options, bool renumbers);

}  // namespace sprat::io
