// A type for each row of functions.def.
#pragma once

#include "activations.hpp"

namespace reprosum::layers {

#define REPROSUM_ELEMENTWISE(name, count, value)                                                   \
  struct name##_function {                                                                         \
    static constexpr int inputs = count;                                                           \
    REPROSUM_FUNCTION static float of(float a, [[maybe_unused]] float b, [[maybe_unused]] float c, \
                                      [[maybe_unused]] float d, [[maybe_unused]] float e) {        \
      return value;                                                                                \
    }                                                                                              \
  };
#include "functions.def"
#undef REPROSUM_ELEMENTWISE

// `input(k)` gives operand k.
template <class Function, class Input>
REPROSUM_FUNCTION float evaluate(Input input) {
  constexpr int last = Function::inputs - 1;
  return Function::of(input(0), input(min(1, last)), input(min(2, last)), input(min(3, last)),
                      input(min(4, last)));
}

}  // namespace reprosum::layers
