#include <unistd.h>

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

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                ("sprat-test-" + std::to_string(getpid()) + ".mtx.gz");
};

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
  EXPECT_EQ(std::get<std::vector<std::string>>(ids), (std::vector<std::string>{"bo", "al"}));
  EXPECT_EQ(elements(matrix.to_dense()), (Numbers{0, 1, 1, 0}));
}

TEST_F(Load, ReadsBackWhatWasSaved) {
  const SparseTensor a = load(file_of(kSymmetric));
  save(file_of(""), a, {.symmetry = Symmetry::symmetric});
  EXPECT_EQ(elements(load(path()).to_dense()), elements(a.to_dense()));
}

TEST_F(Load, GivesAValidTensorOrAnErrorForEveryOneByteChange) {
  int refused = 0;
  for (const std::string_view whole : {kSymmetric, kEdgeList})
    for (std::size_t i = 0; i < whole.size(); ++i) {
      for (const char c : {'\0', '\n', ' ', '-', '0', '9', 'e', '"', ',', '\r', '\xff'}) {
        std::string text{whole};
        text[i] = c;
        std::optional<SparseTensor> loaded;
        try {
          loaded = load(file_of(text));
        } catch (const std::invalid_argument&) {
          ++refused;
        }
        if (loaded) loaded->validate();
      }
    }
  EXPECT_GT(refused, 400);
}

}  // namespace
}  // namespace sprat::testing
