// Switches are _longjmp calls, since swapcontext makes a system call and is ten times slower.
// The fortified _longjmp refuses to change stacks.
#undef _FORTIFY_SOURCE

#include "fiber.hpp"

#include <ucontext.h>

#include <cstdlib>

// These are null unless AddressSanitizer is linked, which must be told of each switch.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" __attribute__((weak)) void __sanitizer_start_switch_fiber(void**, const void*, size_t);
extern "C" __attribute__((weak)) void __sanitizer_finish_switch_fiber(void*, const void**, size_t*);
// NOLINTEND(bugprone-reserved-identifier)

namespace simulator {
namespace {

thread_local fiber* starting = nullptr;

void announce_leaving(void** fake_stack, const void* next_stack, std::size_t size) {
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(fake_stack, next_stack, size);
  }
}

void announce_arrival(void* fake_stack, const void** last_stack, std::size_t* size) {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(fake_stack, last_stack, size);
  }
}

}  // namespace

void fiber::resume() {
  void* fake_stack = nullptr;
  announce_leaving(&fake_stack, stack_.get(), stack_size);
  if (_setjmp(caller_) == 0) {
    if (started_) _longjmp(own_, 1);
    start();
  }
  announce_arrival(fake_stack, nullptr, nullptr);
}

void fiber::suspend() {
  void* fake_stack = nullptr;
  announce_leaving(&fake_stack, caller_stack_, caller_stack_size_);
  if (_setjmp(own_) == 0) _longjmp(caller_, 1);
  announce_arrival(fake_stack, &caller_stack_, &caller_stack_size_);
}

// This frame is abandoned, so it must not leave red zones behind.
__attribute__((no_sanitize_address)) void fiber::start() {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stack_.get();
  context.uc_stack.ss_size = stack_size;
  context.uc_link = nullptr;
  makecontext(&context, &fiber::run_tasks, 0);
  started_ = true;
  starting = this;
  setcontext(&context);
  std::abort();
}

void fiber::run_tasks() {
  fiber& self = *starting;
  announce_arrival(nullptr, &self.caller_stack_, &self.caller_stack_size_);
  for (;;) {
    self.task_();
    self.task_ = nullptr;
    self.suspend();
  }
}

}  // namespace simulator
