#include "promises/calls.hpp"

#include <span>

namespace sprat::testing {
namespace {

constexpr std::int64_t kWidth = 20;

Array integers(const Dims& shape, std::int64_t end) {
  std::mt19937_64 engine{static_cast<std::uint64_t>(shape[0] + end)};
  return random_integers(engine, shape, 0, end - 1);
}

// Their sums round, so a change of order shows.
Array fractions(const Dims& shape, std::int64_t seed) {
  const Array array = integers(shape, 1000 + seed).astype(DType::float32);
  for (float& x : std::span{array.mutable_data<float>(), static_cast<std::size_t>(array.numel())}) {
    x = x / 1300 + 0.1F;
  }
  return array;
}

Array graph(std::int64_t nodes, std::int64_t edges) {
  const Array ends = integers({2, edges + 2 * nodes}, nodes);
  for (const int side : {0, 1}) {
    const Array run = ends.narrow(1, side * nodes, nodes);
    run.select(0, side).assign(Array::full({}, 7, DType::int64));
    run.select(0, 1 - side).assign(counting({nodes}));
  }
  return ends;
}

std::filesystem::path new_folder() {
  std::filesystem::path path = unused_path("");
  std::filesystem::create_directory(path);
  return path;
}

Result saved_and_loaded(const Operands& o, const char* name) {
#ifdef _WIN32  // which replaces no file that another thread has open
  const auto path = o.folder / unused_path(name).filename();
#else
  const auto path = o.folder / name;
#endif
  save(path, o.a);
  return load(path, {.dtype = DType::float32});
}

Array sampled(const Operands& o, const NeighborhoodOptions& edges, const SampleOptions& options) {
  const Array seeds = o.full_index.select(1, 0);
  const NodeType nodes{.seeds = seeds, .seed_time = edges.time ? seeds : std::optional<Array>{}};
  const EdgeType type{neighborhoods(o.edges, edges), {4, 2}};
  return sample_neighbors({&nodes, 1}, {&type, 1}, options).edges.front().source;
}

std::string bits_of_array(const Array& array) {
  const Array flat = array.contiguous();
  return {static_cast<const char*>(flat.data()), static_cast<std::size_t>(flat.nbytes())};
}

}  // namespace

Operands::Operands(std::int64_t nodes, std::int64_t random_edges)
    : ends(graph(nodes, random_edges)),
      source(ends.select(0, 0)),
      target(ends.select(0, 1)),
      weights(fractions({source.numel()}, 0)),
      messages(fractions({source.numel(), 5}, 1)),
      x(fractions({nodes, kWidth}, 2)),
      y(fractions({nodes, kWidth}, 3)),
      full_index(integers({nodes, kWidth}, nodes)),
      listed(coo(ends, weights)),
      a(listed.to(Layout::csr)),
      b(coo(ends.narrow(0, 1, 2, -1), weights).to(Layout::csr)),
      blocks(a.to(Layout::bsr, Blocksize{2, 2})),
      thin(diag(x.select(1, 0))),
      groups(target),
      edges(source, target),
      folder(new_folder()) {}

// clang-format off
#define CALL(name, ...) \
  NamedCall{#name, [](const Operands& o, [[maybe_unused]] const Out& out) -> Result { return __VA_ARGS__; }}

std::vector<NamedCall> all_calls() {
  using enum Reduce;
  return {
    CALL(gather, gather(o.x, 0, o.full_index, {out.dense})),
    CALL(gather_rows, index_select(o.x, 0, o.source, {out.dense})),
    CALL(scatter, scatter(o.x, 0, o.full_index, o.y, {out.dense})),
    CALL(scatter_mean, scatter_reduce(o.x, 0, o.full_index, o.y, mean, {.out = out.dense})),
    CALL(scatter_1d, scatter_add(o.x.select(1, 0), 0, o.target, o.weights, {out.dense})),
    CALL(scatter_rows, scatter_add(o.x.narrow(1, 0, 5), 0, o.source.reshape({o.source.numel(), 1}).expand(o.messages.shape()), o.messages, {out.dense})),
    CALL(aggregate, aggregate(o.messages, o.groups, {.out = out.dense})),
    CALL(aggregate_arg, aggregate_with_arg(o.messages, o.source, {.reduce = max, .out = out.dense}).values),
    CALL(variance, aggregate(o.messages, o.groups, {.reduce = var, .out = out.dense})),
    CALL(logsumexp, aggregate(o.messages, o.groups, {.reduce = logsumexp, .out = out.dense})),
    CALL(group_softmax, group_softmax(o.messages, o.groups)),
    CALL(propagate, propagate(o.x, o.edges, {.weight = o.weights, .out = out.dense})),
    CALL(edge_dot, edge_dot(o.x, o.y, o.edges)),
    CALL(edge_value, aggregate(sigmoid(at_target(o.y, o.edges)) * at_source(o.x, o.edges), o.edges)),
    CALL(sample, sampled(o, {}, {})),
    CALL(sample_weighted, sampled(o, {.weight = o.weights}, {.replace = true})),
    CALL(sample_induced, sampled(o, {.weight = o.weights, .time = o.source}, {.induced = true})),
    CALL(random_walk, random_walk(neighborhoods(o.edges), o.source, 3, {.p = 2, .q = 0.5})),
    CALL(spread, spread(o.x, o.groups)),
    CALL(checks, csr(o.a.indptr(), o.a.indices(), o.a.values())),
    CALL(from_dense, sparse(o.full_index)),
    CALL(to_dense, coo(o.source.reshape({1, o.source.numel()}), o.messages).to_dense()),
    CALL(coo_to_csr, o.listed.to(Layout::csr)),
    CALL(csr_to_csc, o.a.to(Layout::csc)),
    CALL(to_blocks, o.a.to(Layout::bsc, Blocksize{4, 2})),
    CALL(drop_zeros, o.blocks.to(Layout::coo).drop_zeros()),
    CALL(normal, o.a.copy().normal_(0, 1, 5)),
    CALL(slice, subscript(o.a, {Slice{.step = -2}, Slice{.start = 3}})),
    CALL(points, subscript(o.a, {o.target, o.source})),
    CALL(columns, index_select(o.a, 1, o.full_index.select(0, 1), {out.sparse})),
    CALL(triangle, triu(o.blocks, 1)),
    CALL(cat, cat({o.a, o.listed}, 1)),
    CALL(unary, tanh(o.a, {out.sparse})),
    CALL(scale, mul(o.a, o.x.select(1, 0), {out.sparse})),
    CALL(divide, div(o.a, o.x.narrow(1, 0, 1), {out.sparse})),
    CALL(add, add(o.a, o.b, {.alpha = 3, .out = out.sparse})),
    CALL(add_dense, add(sparse(o.x), o.y, {.out = out.dense})),
    CALL(mul, mul(o.listed, o.b, {out.sparse})),
    CALL(mask, sparse_mask(o.a, o.b, {out.sparse})),
    CALL(sum_of_columns, sprat::sum(o.a, {.dim = Dims{0}, .out = out.dense})),
    CALL(max_of_rows, sprat::max(o.a, {.dim = Dims{1}, .out = out.dense})),
    CALL(softmax, softmax(o.a, 0, {out.sparse})),
    CALL(by_dense, matmul(o.a, o.x, {.out = out.dense})),
    CALL(by_halves, matmul(o.a.astype(DType::bfloat16), o.x.astype(DType::bfloat16), {.out = out.dense})),
    CALL(by_vector, matmul(o.a, o.x.select(1, 3), {.out = out.dense})),
    CALL(transposed_max, matmul(o.a.T(), o.x, {.reduce = max, .out = out.dense})),
    CALL(batch, matmul(stack({o.a, o.b}), o.x, {.out = out.dense})),
    CALL(blocks, addmm(o.y, o.blocks, o.x, {.beta = 2, .out = out.dense})),
    CALL(dense_by_sparse, matmul(o.x.transpose(0, 1), o.a, {out.dense})),
    CALL(by_sparse, matmul(o.a, o.thin, {out.sparse})),
    CALL(largest, matmul_largest(o.a, o.thin, {.top_k = 3, .threshold = 0.1, .out = out.sparse})),
    CALL(masked, matmul_masked(o.a, o.b, o.listed, {out.sparse})),
    CALL(sampled, sampled_addmm(o.a, o.x, o.y.transpose(0, 1), {.out = out.sparse})),
    CALL(sampled_sparse, sampled_addmm(o.a, o.thin, o.b, {.out = out.sparse})),
    CALL(backward, matmul_backward(o.y, o.a, o.x).b.value()),
    CALL(backward_max, matmul_backward(o.y, o.a, o.x, {.reduce = max}).a.value()),
    CALL(backward_ties, matmul_backward(o.y, o.a, o.x, {.reduce = min, .ties = Ties::share}).b.value()),
    CALL(backward_prod, propagate_backward(o.y, o.x, o.edges, {.reduce = prod}).x.value()),
    CALL(matrix_market, saved_and_loaded(o, "a.mtx")),
    CALL(edge_list, saved_and_loaded(o, "a.csv.gz")),
  };
}
// clang-format on

std::string bits_of(const Result& result) {
  if (const auto* array = std::get_if<Array>(&result)) return bits_of_array(*array);
  const auto& a = std::get<SparseTensor>(result);
  return (a.layout() == Layout::coo ? "" : bits_of_array(a.indptr())) + bits_of_array(a.indices()) +
         bits_of_array(a.values());
}

}  // namespace sprat::testing
