// reprosum.h, over the runtime. No exception leaves this file.
#include <cstdio>
#include <cstring>
#include <numeric>

#include <reprosum/backend/device_options.hpp>
#include <reprosum/version.hpp>

#include "runtime/runtime.hpp"

namespace runtime = reprosum::runtime;

struct reprosum_executor {
  runtime::place place;
};

struct reprosum_accumulator {
  runtime::any_accumulator state;
};

namespace {

using reprosum::detail::check_not_null;
using reprosum::detail::refuse_argument;

// Not a string, so that reporting a lack of memory needs none.
thread_local char last_message[512];

reprosum_status fail(reprosum_status status, const char* message) {
  std::snprintf(last_message, sizeof last_message, "%s", message);
  return status;
}

template <class Work>
reprosum_status guarded(Work work) noexcept {
  try {
    work();
    return REPROSUM_OK;
  } catch (const runtime::unsupported& error) {
    return fail(REPROSUM_UNSUPPORTED, error.what());
  } catch (const std::invalid_argument& error) {
    return fail(REPROSUM_INVALID_ARGUMENT, error.what());
  } catch (const std::length_error& error) {
    return fail(REPROSUM_TOO_LARGE, error.what());
  } catch (const std::bad_alloc&) {
    return fail(REPROSUM_OUT_OF_MEMORY, "reprosum: out of memory");
  } catch (const reprosum::device_error& error) {
    return fail(REPROSUM_DEVICE_ERROR, error.what());
  } catch (const std::exception& error) {
    return fail(REPROSUM_OTHER_ERROR, error.what());
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  check_not_null(pointer, name);
  return *pointer;
}

runtime::place place_of(const reprosum_executor* where) {
  return where != nullptr ? where->place : runtime::place{reprosum::on_cpu()};
}

template <class Integer>
std::vector<Integer> list_of(const Integer* values, int count, const char* name) {
  if (count < 0) refuse_argument(std::string("the length of the ") + name + " is negative");
  if (count != 0) check_not_null(values, name);
  return {values, values + count};
}

runtime::array array_of(const reprosum_array* pointer, const char* name) {
  const reprosum_array& it = given(pointer, name);
  void* data = const_cast<void*>(it.data);
  const reprosum::dims shape = list_of(it.shape, it.rank, "shape");
  if (it.strides == nullptr) return {{data, shape}, it.type};
  return {{data, shape, list_of(it.strides, it.rank, "strides")}, it.type};
}

runtime::array vector_of(const void* data, reprosum_type type, std::uint64_t n) {
  return {{const_cast<void*>(data), reprosum::detail::checked_product(n, 1, "elements")}, type};
}

reprosum_status sum_parts(const reprosum_executor* where, runtime::indices_are kind,
                          const reprosum_array* x, const reprosum_array* indices,
                          const reprosum_array* out, reprosum_method how) {
  return guarded([&] {
    runtime::sum_parts(place_of(where), kind, array_of(x, "input"),
                       array_of(indices, "offsets or keys"), array_of(out, "output"), nullptr, how);
  });
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* reprosum_message() { return last_message; }

int reprosum_version() { return REPROSUM_VERSION; }

reprosum_status reprosum_on_cpu(int threads, reprosum_executor** made) {
  return guarded([&] {
    reprosum_executor*& result = given(made, "result");
    result = new reprosum_executor{{reprosum::on_cpu(threads)}};
  });
}

reprosum_status reprosum_on_cuda(int device, void* stream, reprosum_executor** made) {
  return guarded([&] {
    reprosum_executor*& result = given(made, "result");
    if (const std::string why = runtime::cuda::why_missing(); !why.empty()) {
      throw runtime::unsupported("there is no CUDA device: " + why);
    }
    if (static_cast<std::size_t>(device) >= runtime::cuda::device_names().size()) {
      refuse_argument("there is no CUDA device " + std::to_string(device));
    }
    result = new reprosum_executor{{reprosum::on_cpu(), device, stream}};
  });
}

void reprosum_executor_free(reprosum_executor* executor) { delete executor; }

reprosum_status reprosum_sum(const reprosum_executor* where, reprosum_type type, const void* x,
                             uint64_t n, void* result, reprosum_method how) {
  return guarded([&] {
    runtime::reduce(place_of(where), REPROSUM_SUM, vector_of(x, type, n), nullptr, 0,
                    {{result, {}}, type}, how, 0);
  });
}

reprosum_status reprosum_cumsum(const reprosum_executor* where, reprosum_type type, const void* x,
                                void* out, uint64_t n, reprosum_method how) {
  return guarded([&] {
    runtime::scan(place_of(where), vector_of(x, type, n), 0, vector_of(out, type, n), {}, how);
  });
}

reprosum_status reprosum_dot(const reprosum_executor* where, reprosum_type type, const void* x,
                             const void* y, uint64_t n, void* result, reprosum_method how) {
  return guarded([&] {
    const runtime::array second = vector_of(y, type, n);
    runtime::reduce(place_of(where), REPROSUM_DOT, vector_of(x, type, n), &second, 0,
                    {{result, {}}, type}, how, 0);
  });
}

reprosum_status reprosum_reduce(const reprosum_executor* where, reprosum_operation what,
                                const reprosum_array* x, const reprosum_array* y, const int* axes,
                                int axis_count, const reprosum_array* out, uint64_t ddof,
                                reprosum_method how) {
  return guarded([&] {
    const runtime::array first = array_of(x, "input");
    const runtime::array second = y != nullptr ? array_of(y, "second input") : first;
    std::vector<int> summed(first.view.shape().size());
    std::iota(summed.begin(), summed.end(), 0);
    if (axis_count != REPROSUM_ALL_AXES) summed = list_of(axes, axis_count, "axes");
    runtime::reduce(place_of(where), what, first, y != nullptr ? &second : nullptr, summed,
                    array_of(out, "output"), how, ddof);
  });
}

reprosum_status reprosum_scan(const reprosum_executor* where, const reprosum_array* x, int axis,
                              const reprosum_array* out, int flags, reprosum_method how) {
  static_assert(static_cast<int>(reprosum::prefix::exclusive) == REPROSUM_EXCLUSIVE &&
                static_cast<int>(reprosum::prefix::reversed) == REPROSUM_REVERSED);
  return guarded([&] {
    if ((flags & ~(REPROSUM_EXCLUSIVE | REPROSUM_REVERSED)) != 0) {
      refuse_argument("the flags " + std::to_string(flags) + " are unknown");
    }
    runtime::scan(place_of(where), array_of(x, "input"), axis, array_of(out, "output"),
                  static_cast<reprosum::prefix>(flags), how);
  });
}

reprosum_status reprosum_segment_sum(const reprosum_executor* where, const reprosum_array* x,
                                     const reprosum_array* offsets, const reprosum_array* out,
                                     reprosum_method how) {
  return sum_parts(where, runtime::indices_are::offsets, x, offsets, out, how);
}

reprosum_status reprosum_group_sum(const reprosum_executor* where, const reprosum_array* x,
                                   const reprosum_array* keys, const reprosum_array* out,
                                   reprosum_method how) {
  return sum_parts(where, runtime::indices_are::keys, x, keys, out, how);
}

reprosum_status reprosum_accumulator_new(reprosum_method how, reprosum_accumulator** made) {
  return guarded([&] {
    reprosum_accumulator*& result = given(made, "result");
    result = new reprosum_accumulator{runtime::any_accumulator(how)};
  });
}

void reprosum_accumulator_free(reprosum_accumulator* sum) { delete sum; }

reprosum_status reprosum_accumulate(const reprosum_executor* where, reprosum_accumulator* sum,
                                    const reprosum_array* x) {
  return guarded(
      [&] { given(sum, "accumulator").state.add(place_of(where), array_of(x, "input")); });
}

reprosum_status reprosum_accumulator_merge(reprosum_accumulator* sum,
                                           const reprosum_accumulator* other) {
  return guarded([&] { given(sum, "accumulator").state.merge(given(other, "accumulator").state); });
}

reprosum_status reprosum_accumulator_value(const reprosum_accumulator* sum, reprosum_type type,
                                           void* result) {
  return guarded([&] { given(sum, "accumulator").state.write_value(type, result); });
}

reprosum_status reprosum_accumulator_count(const reprosum_accumulator* sum, uint64_t* count) {
  return guarded([&] { given(count, "count") = given(sum, "accumulator").state.count(); });
}

reprosum_status reprosum_accumulator_to_bytes(const reprosum_accumulator* sum, void* bytes,
                                              size_t capacity, size_t* size) {
  return guarded([&] {
    const std::vector<unsigned char> saved = given(sum, "accumulator").state.to_bytes();
    size_t& result = given(size, "size");
    if (bytes != nullptr && capacity < saved.size()) {
      refuse_argument("the accumulator needs " + std::to_string(saved.size()) + " bytes, not " +
                      std::to_string(capacity));
    }
    if (bytes != nullptr) std::memcpy(bytes, saved.data(), saved.size());
    result = saved.size();
  });
}

reprosum_status reprosum_accumulator_from_bytes(const void* bytes, size_t size,
                                                reprosum_accumulator** made) {
  return guarded([&] {
    reprosum_accumulator*& result = given(made, "result");
    result = new reprosum_accumulator{runtime::any_accumulator::from_bytes(bytes, size)};
  });
}

}  // extern "C"
#pragma GCC visibility pop
