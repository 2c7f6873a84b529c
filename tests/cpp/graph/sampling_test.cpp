#include <stdexcept>

#include "testing.hpp"

namespace sprat::testing {
namespace {

Sample sample_of(const Neighborhoods& lists, NodeType nodes, std::vector<std::int64_t> fanouts) {
  const EdgeType edges{lists, std::move(fanouts)};
  return sample_neighbors({&nodes, 1}, {&edges, 1});
}

TEST(SampleNeighbors, ReachesEachNodeOnceAndNamesEdgesAsTheyWereGiven) {
  const Edges edges{Array::of({3, 1, 0, 2, 3}), Array::of({0, 0, 1, 1, 2})};
  const Sample sample = sample_of(neighborhoods(edges), {Array::of({0})}, {-1, -1});
  EXPECT_EQ(elements(sample.nodes[0].ids), (Numbers{0, 1, 3, 2}));
  EXPECT_EQ(sample.nodes[0].per_hop, (std::vector<std::int64_t>{1, 2, 1}));
  EXPECT_EQ(elements(sample.edges[0].source), (Numbers{1, 2, 0, 3}));
  EXPECT_EQ(elements(sample.edges[0].target), (Numbers{0, 0, 1, 1}));
  EXPECT_EQ(elements(sample.edges[0].ids), (Numbers{1, 0, 2, 3}));
}

TEST(SampleNeighbors, ChecksTheListsThatItVisitsAndNoOthers) {
  const Neighborhoods lists{Array::of({0, 1, 2, 9}), Array::of({0, -4})};
  EXPECT_EQ(elements(sample_of(lists, {Array::of({0})}, {3}).edges[0].ids), Numbers{0});
  EXPECT_THROW(sample_of(lists, {Array::of({1})}, {3}), std::out_of_range);
  EXPECT_THROW(sample_of(lists, {Array::of({2})}, {3}), std::invalid_argument);
  EXPECT_THROW(random_walk(lists, Array::of({1}), 2), std::out_of_range);
  EXPECT_THROW(random_walk(lists, Array::of({2}), 2), std::invalid_argument);
}

TEST(SampleNeighbors, NeverGivesAnEdgeFromTheFutureOfListsThatAreNotSorted) {
  const Neighborhoods lists{Array::of({0, 3}), Array::of({0, 0, 0}), {}, {}, Array::of({9, 1, 2})};
  EXPECT_THROW(sample_of(lists, {.seeds = Array::of({0}), .seed_time = Array::of({5})}, {-1}),
               std::invalid_argument);
}

TEST(SampleNeighbors, RefusesAnEdgeTypeOfNoNodeType) {
  const EdgeType edges{{Array::of({0}), Array::of({0})}, {1}};
  EXPECT_THROW(sample_neighbors({}, {&edges, 1}), std::invalid_argument);
}

}  // namespace
}  // namespace sprat::testing
