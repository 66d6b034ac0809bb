// One call, with its types as values and its term as text.
#pragma once

#include <string>
#include <vector>

#include "../../core/window.hpp"
#include "buffer.hpp"

namespace reprosum::detail::opencl {

struct method_facts {
  bool has_float_bins;
  int folds;
  u64 capacity;
  u64 state_bytes;
  int highest_unscaled;
  bool always_fits;

  template <class Method>
  static method_facts of() {
    static_assert(!is_exact<Method>, "reprosum: OpenCL has the binned methods, not exact");
    using place = window<Method, double>;
    return {detail::has_float_bins<Method>, Method::folds,           Method::capacity,
            sizeof(counted_state<Method>),  place::highest_unscaled, place::always_fits};
  }

  [[nodiscard]] u64 partial_bytes() const { return 8 + 8 * static_cast<u64>(folds); }
};

struct input {
  std::string name;
  std::string type;  // in OpenCL C
  location at;
  u64 alignment;
  u64 bytes;
  // Term i reads only from i times this on. With 0, any term may read all of the array.
  u64 bytes_per_term;
};

struct scalar {
  std::string name;
  std::string type;
  u64 bits;
  u64 bytes;
};

struct request {
  method_facts method{};
  u64 n = 0;

  // An expression in `i` and `reprosum_part`.
  std::string term;
  bool has_float_terms = false;
  std::vector<input> inputs;
  std::vector<scalar> scalars;
  std::string definitions;
  std::vector<std::string> build_options;

  // The parts of a complex result are separate sums.
  int parts = 1;
  bool scans = false;
  prefix kind = prefix::inclusive;
  location out;  // if wanted: the sum, or the prefixes
  number_type out_type = number_type::f64;
  location running;  // if there is one

  [[nodiscard]] u64 out_element_bytes() const {
    return static_cast<u64>(parts) * size_of(out_type);
  }
  [[nodiscard]] u64 out_bytes() const { return (scans ? n : 1) * out_element_bytes(); }
};

inline const char* name_in_opencl(number_type type) {
  return type == number_type::f64 ? "double" : type == number_type::f32 ? "float" : "ushort";
}

// Element `index` of an array, as a float or a double.
inline std::string element_text(number_type type, const std::string& array,
                                const std::string& index) {
  if (type == number_type::f16)
    return "vload_half(" + index + ", (global const half*)" + array + ")";
  const std::string element = array + "[" + index + "]";
  return type == number_type::bf16 ? "as_float((uint)" + element + " << 16)" : element;
}

inline request start_request(const method_facts& method, u64 n) {
  if (n > method.capacity) refuse_count(0, n, method.capacity);
  request it;
  it.method = method;
  it.n = n;
  return it;
}

// The terms of part p are x[i * step + p].
inline request elements_request(const method_facts& method, const location& x, number_type type,
                                u64 n, u64 step, int parts) {
  request it = start_request(method, n);
  const u64 stride = checked_product(step, size_of(type), "bytes");
  const u64 gap = stride - static_cast<u64>(parts) * size_of(type);
  const u64 bytes = n == 0 ? 0 : checked_product(n, stride, "bytes") - gap;
  it.inputs = {{"x", name_in_opencl(type), x, size_of(type), bytes, stride}};
  it.term =
      element_text(type, "x", step == 1 ? "i" : "i * " + std::to_string(step) + " + reprosum_part");
  it.has_float_terms = type != number_type::f64;
  it.parts = parts;
  return it;
}

// `n` counts real numbers. `part` is added to the part of each launch.
inline request products_request(const method_facts& method, const location& x, const location& y,
                                number_type type, u64 n, bool is_complex, bool conjugate,
                                int part = 0) {
  request it = elements_request(method, x, type, n, 1, 1);
  it.inputs.push_back(it.inputs[0]);
  it.inputs[1].name = "y";
  it.inputs[1].at = y;
  std::string left = "(double)" + it.term;
  std::string index = "i";
  if (is_complex) {
    const std::string own = part == 0 ? "reprosum_part" : "1";
    left = "(i & (" + own + (conjugate ? ")" : " ^ 1)") + " ? -1.0 : 1.0) * " + left;
    index = "i ^ " + own;
    it.parts = 2;
  }
  it.term = left + " * (double)" + element_text(type, "y", index);
  it.has_float_terms = method.has_float_bins;
  return it;
}

inline void check_apart(const location& written, u64 written_bytes, const char* name,
                        const location& other, u64 other_bytes, const std::string& other_name,
                        bool may_be_the_same) {
  if (written_bytes == 0 || other_bytes == 0 || written.is_buffer() != other.is_buffer()) return;
  const location a = in_whole_buffer(written);
  const location b = in_whole_buffer(other);
  if (a.buffer() != b.buffer()) return;
  const u64 a_start = reinterpret_cast<std::uintptr_t>(a.base) + a.offset;
  const u64 b_start = reinterpret_cast<std::uintptr_t>(b.base) + b.offset;
  if (may_be_the_same && a_start == b_start && written_bytes == other_bytes) return;
  if (a_start >= b_start + other_bytes || b_start >= a_start + written_bytes) return;
  refuse_argument(std::string("the ") + name + " overlaps the " + other_name +
                  (may_be_the_same ? "; it must be the input or apart from it" : ""));
}

// Calls visit(location, bytes, name, is_read, is_written) for the memory that the call touches.
template <class Visit>
void for_each_array(const request& it, Visit visit) {
  for (const input& array : it.inputs) {
    if (array.bytes != 0) visit(array.at, array.bytes, "array " + array.name, true, false);
  }
  if (it.out.exists() && it.out_bytes() != 0) visit(it.out, it.out_bytes(), "output", false, true);
  if (it.running.exists()) visit(it.running, it.method.state_bytes, "accumulator", true, true);
}

inline void check_request(const request& it) {
  if (it.scans) checked_product(it.n, it.out_element_bytes(), "bytes");
  const u64 out_bytes = it.out.exists() ? it.out_bytes() : 0;
  const u64 state_bytes = it.running.exists() ? it.method.state_bytes : 0;
  for (const input& array : it.inputs) {
    const std::string name = "array " + array.name;
    if (array.bytes != 0 && !array.at.exists()) check_not_null(nullptr, name.c_str());
    check_apart(it.out, out_bytes, "output", array.at, array.bytes, name,
                it.scans && array.bytes_per_term != 0);
    check_apart(it.running, state_bytes, "accumulator", array.at, array.bytes, name, false);
  }
  check_apart(it.running, state_bytes, "accumulator", it.out, out_bytes, "output", false);
}

}  // namespace reprosum::detail::opencl
