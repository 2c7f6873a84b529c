// Making and reading small arrays.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <numeric>
#include <random>
#include <sprat/sprat.hpp>
#include <string>
#include <vector>

namespace sprat::testing {

using Numbers = std::vector<double>;

/// The elements in row-major order.
template <class T = double>
std::vector<T> elements(const Array& array) {
  const Array flat = array.copy(dtype_of<T>);
  return {flat.data<T>(), flat.data<T>() + flat.numel()};
}

/// 0, 1, 2, ... in row-major order.
inline Array counting(const Dims& shape) {
  Array array = Array::empty(shape, DType::float64);
  std::iota(array.mutable_data<double>(), array.mutable_data<double>() + array.numel(), 0.0);
  return array;
}

/// Whole numbers in [low, high], which every sum in the tests adds without rounding.
inline Array random_integers(std::mt19937_64& engine, const Dims& shape, std::int64_t low,
                             std::int64_t high, DType dtype = DType::int64) {
  const Array array = Array::empty(shape, DType::int64);
  std::uniform_int_distribution<std::int64_t> pick{low, high};
  std::generate_n(array.mutable_data<std::int64_t>(), array.numel(), [&] { return pick(engine); });
  return array.astype(dtype);
}

/// The message of the `Error` that `call` throws.
template <class Error>
std::string thrown(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error.what();
  }
  return "nothing was thrown";
}

/// While it lives, work is cut as for `threads` threads, and its tasks run in a random order.
class ShuffledTasks : public Executor {
 public:
  explicit ShuffledTasks(int threads) {
    set_num_threads(threads);
    set_executor(this);
  }
  ~ShuffledTasks() override {
    set_executor(nullptr);
    set_num_threads(threads_before_);
  }

  void run(std::int64_t count, const std::function<void(std::int64_t)>& task) override {
    std::vector<std::int64_t> order(static_cast<std::size_t>(count));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, engine_);
    std::ranges::for_each(order, task);
    tasks_run_ += count;
  }

  std::int64_t tasks_run() const { return tasks_run_; }

 private:
  int threads_before_ = get_num_threads();
  std::int64_t tasks_run_ = 0;
  std::mt19937_64 engine_{1};
};

/// In the temporary folder. No code page of Windows has all of its letters.
inline std::filesystem::path unused_path(std::string_view extension) {
  std::filesystem::path path = std::filesystem::temp_directory_path() / u8"sprat-π-図-";
  return (path += std::to_string(std::random_device{}())) += extension;
}

}  // namespace sprat::testing
