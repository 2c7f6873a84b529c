// Any bytes, as a file, are refused or give a valid tensor, which can be saved and read back.
// The first line chooses the options, and the rest is the file.
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

#include "choices.hpp"

namespace sprat::fuzz {
namespace {

struct Folder {
  Folder() {
    std::string name = std::filesystem::temp_directory_path() / "sprat-XXXXXX";
    path = mkdtemp(name.data());
  }
  ~Folder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

LoadOptions options_from(Choices& choose) {
  // As COO, since a short file may ask for as many offsets of CSR as the limit allows.
  LoadOptions options{.layout = Layout::coo};
  options.dtype = choose.one_of<std::optional<DType>>(
      {{}, DType::float32, DType::int8, DType::bfloat16, DType::complex64});
  EdgeListOptions& edges = options.edges;
  const auto maybe = [&] { return choose.one_of<std::optional<bool>>({{}, true, false}); };
  edges.undirected = maybe();
  edges.one_based = maybe();
  edges.header = maybe();
  edges.delimiter = choose.one_of<std::optional<char>>({{}, ' ', ',', ';'});
  edges.decimal = choose.one_of<std::optional<char>>({{}, '.', ','});
  edges.skip_rows = choose.below(3);
  if (choose.flag()) edges.num_nodes = choose.below(256);
  if (choose.flag()) edges.columns = {choose.below(4), "to"};
  if (choose.flag()) edges.columns = {choose.below(4), choose.below(4), "weight"};
  edges.bipartite = maybe();
  edges.adjacency = maybe();
  if (choose.flag()) edges.shape = Dims{choose.below(256), choose.below(256)};
  if (choose.flag()) edges.comments = choose.one_of({"", "!"});
  if (choose.flag()) options.encoding = choose.one_of({"cp1252", "cp1255", "utf-16le"});
  if (choose.flag()) options.max_bytes = choose.below(256);
  return options;
}

void require_round_trip(const SparseTensor& a, const std::filesystem::path& path) {
  save(path, a);
  const SparseTensor b = load(path, {.layout = Layout::coo, .dtype = a.dtype()});
  require(a.shape() == b.shape() && same(a.indices(), b.indices()) && same(a.values(), b.values()),
          "what is saved reads back the same");
}

void try_file(std::span<const std::uint8_t> bytes) {
  static const Folder folder;
  const auto line_end = std::ranges::find(bytes, '\n');
  if (line_end == bytes.end()) return;
  Choices choose{{bytes.begin(), line_end}};
  const auto path = folder.path / "input";
  std::ofstream{path, std::ios::binary} << std::string(line_end + 1, bytes.end());

  const bool renumber = choose.flag();
  const LoadOptions options = options_from(choose);
  std::optional<SparseTensor> a;
  accepted([&] { a = renumber ? load_renumbered(path, options).matrix : load(path, options); });
  if (!a) return;
  require_valid(*a);
  require_round_trip(*a, folder.path / "copy.mtx");
}

}  // namespace
}  // namespace sprat::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  sprat::fuzz::try_file({data, size});
  return 0;
}
