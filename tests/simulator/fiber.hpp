// A work-item's own stack, so that it can stop at a barrier in the middle of a kernel.
#pragma once

#include <csetjmp>
#include <functional>
#include <memory>

namespace simulator {

// The stack is kept for one task after another.
class fiber {
 public:
  void assign(std::function<void()> task) { task_ = std::move(task); }
  [[nodiscard]] bool is_done() const { return !task_; }

  // Runs the task until it suspends itself or ends.
  void resume();
  void suspend();

 private:
  static constexpr std::size_t stack_size = std::size_t{256} << 10;

  [[noreturn]] void start();
  static void run_tasks();

  std::unique_ptr<char[]> stack_{new char[stack_size]};
  std::function<void()> task_;
  bool started_ = false;
  std::jmp_buf own_{};
  std::jmp_buf caller_{};
  const void* caller_stack_ = nullptr;
  std::size_t caller_stack_size_ = 0;
};

}  // namespace simulator
