// Giving up the GIL, and taking it.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <thread>

namespace sprat::python {

/// Calls `take`, which waits for the GIL. Once the interpreter is exiting, Python before 3.14 ends
/// a daemon thread there by unwinding it, which would abort the process from inside a destructor.
/// The thread waits for the exit instead.
template <class Take>
auto take_gil(const Take& take) noexcept {
  try {
    return take();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours{1});
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    take_gil([this] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

class HeldGil {
 public:
  HeldGil() = default;
  HeldGil(const HeldGil&) = delete;
  HeldGil& operator=(const HeldGil&) = delete;
  ~HeldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_ = take_gil(PyGILState_Ensure);
};

/// Releases the GIL after the arguments are converted, and takes it before the result is.
using WithoutGil = nanobind::call_guard<ReleasedGil>;

}  // namespace sprat::python
