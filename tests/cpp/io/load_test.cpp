#include <filesystem>
#include <fstream>

#include "testing.hpp"

namespace sprat::testing {
namespace {

class Load : public ::testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove(path_); }

  const std::filesystem::path& path() const { return path_; }
  const std::filesystem::path& file_of(std::string_view text) {
    std::ofstream{path_, std::ios::binary} << text;
    return path_;
  }

  // Each change of one byte gives a valid tensor or an error. Returns the count of the errors.
  template <class Read>
  int refused_changes(std::string_view whole, const Read& read) {
    read(file_of(whole)).validate();
    int refused = 0;
    for (std::size_t i = 0; i < whole.size(); ++i) {
      for (const char c : {'\0', '\n', ' ', '-', '0', '9', 'e', '"', ',', '\r', '\xff'}) {
        std::string text{whole};
        text[i] = c;
        std::optional<SparseTensor> loaded;
        try {
          loaded = read(file_of(text));
        } catch (const std::invalid_argument&) {
          ++refused;
        }
        if (loaded) loaded->validate();
      }
    }
    return refused;
  }

 private:
  std::filesystem::path path_ = unused_path(".mtx.gz");
};

using Names = std::vector<std::string>;

constexpr std::string_view kSymmetric =
    "%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 1.5\n2 1 -2e0\n";
constexpr std::string_view kEdgeList = "# note\nfrom,to,w\r\n\"0\",1,2.5\n1,0,3";

TEST_F(Load, ExpandsSymmetryAndCasts) {
  const SparseTensor a = load(file_of(kSymmetric), {.dtype = DType::float32});
  EXPECT_EQ(a.dtype(), DType::float32);
  EXPECT_EQ(elements(a.to_dense()), (Numbers{1.5, -2, -2, 0}));
}

TEST_F(Load, GivesADenseFileInEitherForm) {
  const auto& path = file_of("%%MatrixMarket matrix array integer general\n2 1\n0\n7\n");
  EXPECT_EQ(elements(std::get<Array>(load_any(path))), (Numbers{0, 7}));
  EXPECT_EQ(load(path).nnz(), 1);
}

TEST_F(Load, RenumbersAnEdgeListOfNames) {
  const auto [matrix, ids] =
      load_renumbered(file_of("to,from\nal,bo\n"), {.edges = {.undirected = true}});
  EXPECT_EQ(std::get<Names>(ids), (Names{"bo", "al"}));
  EXPECT_EQ(elements(matrix.to_dense()), (Numbers{0, 1, 1, 0}));
}

TEST_F(Load, GivesEachOfTwoSidesItsOwnIds) {
  const auto [matrix, ids] = load_renumbered(file_of("user,item,rating\nbo,7,4\nal,5,2\nal,9,1\n"));
  const auto& [users, items] = std::get<TwoSides>(ids);
  EXPECT_EQ(std::get<Names>(users), (Names{"bo", "al"}));
  EXPECT_EQ(elements(std::get<Array>(items)), (Numbers{5, 7, 9}));
  EXPECT_EQ(elements(matrix.to_dense()), (Numbers{0, 4, 0, 2, 0, 1}));
}

TEST_F(Load, KeepsToAShape) {
  const auto& path = file_of("0 2\n");
  EXPECT_EQ(load(path, {.edges = {.shape = Dims{2, 3}}}).shape(), (Dims{2, 3}));
  EXPECT_THROW(load(path, {.edges = {.shape = Dims{3, 2}}}), std::invalid_argument);
}

TEST_F(Load, ReadsAnAdjacencyListWithMoreEdgesThanLines) {
  const SparseTensor a = load(file_of("0: 0 1 2 1 2 2\n2:\n1: 0"), {.edges = {.adjacency = true}});
  EXPECT_EQ(elements(a.to_dense()), (Numbers{1, 2, 3, 1, 0, 0, 0, 0, 0}));
}

TEST_F(Load, ReadsAnotherEncodingOnlyIfItIsNamed) {
  const auto& path = file_of("Bonn,K\xf6ln");
  EXPECT_THROW(load_renumbered(path), std::invalid_argument);
  EXPECT_EQ(std::get<Names>(load_renumbered(path, {.encoding = "cp1252"}).ids),
            (Names{"Bonn", "Köln"}));
}

TEST_F(Load, UnpacksNoMoreThanMaxBytes) {
  const SparseTensor a = load(file_of(kSymmetric));
  save(path(), a);
  EXPECT_THROW(load(path(), {.max_bytes = 20}), std::invalid_argument);
  EXPECT_EQ(load(path(), {.max_bytes = 1000}).nnz(), 3);
}

TEST_F(Load, ReadsBackWhatWasSaved) {
  const SparseTensor a = load(file_of(kSymmetric));
  save(file_of(""), a, {.symmetry = Symmetry::symmetric});
  EXPECT_EQ(elements(load(path()).to_dense()), elements(a.to_dense()));
}

TEST_F(Load, ReplacesAFileAndLeavesNoOtherBehindEvenIfItFails) {
  const SparseTensor a = load(file_of(kSymmetric));
  const std::filesystem::path folder = unused_path("");
  create_directory(folder);
  save(folder / "a.mtx", a);
  save(folder / "a.mtx", a + a);
  const Progress give_up = [](double) { throw std::runtime_error{"stopped"}; };
  EXPECT_THROW(save(folder / "a.mtx", a, {.progress = give_up}), std::runtime_error);
  EXPECT_EQ(elements(load(folder / "a.mtx").to_dense()), (Numbers{3, -4, -4, 0}));
  EXPECT_EQ(remove_all(folder), 2U);
  EXPECT_THROW(save(folder / "a.mtx", a), std::filesystem::filesystem_error);
}

TEST_F(Load, NamesAFileInUtf8) {
  const auto& path = file_of("%%MatrixMarket matrix coordinate real general\n1 1 2\n");
  try {
    load(path);
    FAIL() << "it lacks its entries";
  } catch (const std::invalid_argument& error) {
    EXPECT_NE(std::string_view{error.what()}.find("sprat-π-図-"), std::string_view::npos);
  }
}

TEST_F(Load, GivesAValidTensorOrAnErrorForEveryOneByteChange) {
  const auto read = [](const std::filesystem::path& path) { return load(path); };
  EXPECT_GT(refused_changes(kSymmetric, read) + refused_changes(kEdgeList, read), 400);
}

TEST_F(Load, RenumbersOrRefusesEveryOneByteChange) {
  const auto read = [](const std::filesystem::path& path) { return load_renumbered(path).matrix; };
  for (const std::string_view whole : {
           "Links\n,user,item,w\n0,\"a\"\"b\",7,\"2,5\"\n1,c,7.0,3\n",
           "\"from\" \"to\"\n\"1\" 5 7\n\"2\" 7 1e+05\n",
           "a b {'weight': 2}\nb f(x) {}\n",
           "src;dst;type\na;b;Mutual\nb;a;Directed",
           "% sym positive\n% 2 3 3\n1 2 3 99\n2 3 4\n",
       }) {
    EXPECT_GT(refused_changes(whole, read), 0) << whole;
  }
  const auto read_neighbours = [](const std::filesystem::path& path) {
    return load_renumbered(path, {.edges = {.bipartite = true, .adjacency = true}}).matrix;
  };
  EXPECT_GT(refused_changes("a: b 7 c\nd:\n7: a # x\n", read_neighbours), 0);
}

}  // namespace
}  // namespace sprat::testing
