// Calls that between them reach every engine, for the tests that watch threads and memory.
// The Python tests have the table of all operations, and check the answers.
#pragma once

#include <filesystem>
#include <optional>
#include <ostream>
#include <variant>

#include "testing.hpp"

namespace sprat::testing {

/// A graph with one full row and one full column, in tensors that have derived nothing yet.
class Operands {
 public:
  Operands(std::int64_t nodes, std::int64_t random_edges);
  Operands(const Operands&) = delete;
  Operands& operator=(const Operands&) = delete;
  ~Operands() { std::filesystem::remove_all(folder); }

  Array ends, source, target, weights, messages, x, y, full_index;
  SparseTensor listed, a, b, blocks, thin;
  Groups groups;
  Edges edges;
  std::filesystem::path folder;
};

using Result = std::variant<SparseTensor, Array>;

/// A call that takes `out` uses the one of its kind.
struct Out {
  std::optional<Array> dense = {};
  SparseTensor* sparse = nullptr;
};

struct NamedCall {
  const char* name;
  Result (*run)(const Operands&, const Out&);

  friend std::ostream& operator<<(std::ostream& to, const NamedCall& call) {
    return to << call.name;
  }
};

std::vector<NamedCall> all_calls();

std::string bits_of(const Result& result);

}  // namespace sprat::testing
