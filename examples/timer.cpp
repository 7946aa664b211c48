// A handle owned by a C++ object, a lambda as its callback, and an exception that leaves uv_run.

#include <uv.h>

#include <chrono>
#include <functional>
#include <iostream>
#include <stdexcept>
#include <utility>

using namespace std::chrono_literals;

class Interval {
 public:
  Interval(uv_loop_t* loop, std::chrono::milliseconds period, std::function<void()> action)
      : state_(new State{{}, std::move(action)}) {
    uv_timer_init(loop, &state_->timer);
    state_->timer.data = state_;
    auto fire = [](uv_timer_t* timer) { static_cast<State*>(timer->data)->action(); };
    uv_timer_start(&state_->timer, fire, period.count(), period.count());
  }

  Interval(const Interval&) = delete;
  Interval& operator=(const Interval&) = delete;

  // The loop uses a handle's memory until the close callback, so that is what frees it.
  ~Interval() {
    auto release = [](uv_handle_t* handle) { delete static_cast<State*>(handle->data); };
    uv_close(reinterpret_cast<uv_handle_t*>(&state_->timer), release);
  }

 private:
  struct State {
    uv_timer_t timer;
    std::function<void()> action;
  };
  State* state_;
};

int main() {
  uv_loop_t* loop = uv_default_loop();
  try {
    Interval interval(loop, 5ms, [count = 0]() mutable {
      std::cout << "tick " << ++count << '\n';
      if (count == 3) throw std::runtime_error("enough");
    });
    uv_run(loop, UV_RUN_DEFAULT);
  } catch (const std::runtime_error& error) {
    std::cout << "caught: " << error.what() << '\n';
  }
  uv_run(loop, UV_RUN_DEFAULT);
  std::cout << "uv_loop_close: " << uv_loop_close(loop) << '\n';
}
