#include <optional>

#include "io/calls.hpp"
#include "io/edge_list/format.hpp"
#include "io/matrix_market/format.hpp"
#include "platform/files.hpp"
#include "sparse/format/entries.hpp"
#include "sprat/io.hpp"

namespace sprat {
namespace {

// Of the edge list that the extension asks for, or nothing for Matrix Market.
std::optional<char> delimiter_for(const std::filesystem::path& path) {
  const auto extension_of = [](const std::filesystem::path& name) {
    return io::lowercase(text_of(name.extension()));
  };
  const std::string extension = extension_of(extension_of(path) == ".gz" ? path.stem() : path);
  if (extension == ".mtx" || extension == ".mm") return std::nullopt;
  if (extension == ".csv") return ',';
  if (extension == ".tsv") return '\t';
  if (extension == ".txt" || extension == ".edges") return ' ';
  io::kSave.fail(
      "the extension of ", text_of(path),
      " names no format: use .mtx, .csv, .tsv or .txt, with or without .gz, or from Python "
      ".npz or .npy");
}

void expect_vector_or_matrix(const Dims& shape, std::string_view otherwise) {
  if (shape.size() == 1 || shape.size() == 2) return;
  io::kSave.fail("a text file holds a vector or a matrix, but the shape is ", shape, "; use ",
                 otherwise);
}

}  // namespace

void save(const std::filesystem::path& path, const SparseTensor& tensor,
          const SaveOptions& options) {
  const std::optional<char> delimiter = delimiter_for(path);
  expect_vector_or_matrix(tensor.shape(), ".npz");
  const SparseTensor listed = canonical(converted(tensor, {Layout::coo, tensor.shape()}));
  delimiter ? io::write_edge_list(path, listed, *delimiter, options)
            : io::write_matrix_market(path, listed, options);
}

void save(const std::filesystem::path& path, const Array& array, const SaveOptions& options) {
  if (delimiter_for(path))
    io::kSave.fail("an edge list holds a sparse matrix; for a dense array use .mtx or .npy");
  expect_vector_or_matrix(array.shape(), ".npy");
  io::write_matrix_market(path, array, options);
}

}  // namespace sprat
