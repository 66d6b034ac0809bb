#include "requests.hpp"

#include <numeric>

namespace reprosum::runtime {

#define DECLARE(how)                             \
  template <>                                    \
  const operation_table& cpu_operations<how>();  \
  template <>                                    \
  const operation_table& cuda_operations<how>(); \
  template <>                                    \
  const state_table& state_operations<how>();
REPROSUM_FOR_EACH_METHOD(DECLARE)
#undef DECLARE

namespace {

struct method_entry {
  reprosum_method number;
  const operation_table& (*on_cpu)();
  const operation_table& (*on_cuda)();
  const state_table& (*states)();
};

#ifdef REPROSUM_WITH_CUDA
#define ENTRY(how) {how, cpu_operations<how>, cuda_operations<how>, state_operations<how>},
#else
#define ENTRY(how) {how, cpu_operations<how>, nullptr, state_operations<how>},
#endif
constexpr method_entry methods[] = {REPROSUM_FOR_EACH_METHOD(ENTRY)};
#undef ENTRY

[[noreturn]] void refuse_folds(int folds) {
  detail::refuse_argument(std::string("the fold count must be ") + offered_folds + ", not " +
                          std::to_string(folds));
}

const method_entry& entry_of(reprosum_method how) {
  for (const method_entry& entry : methods) {
    if (entry.number == (how == REPROSUM_DEFAULT ? REPROSUM_DOUBLE_BINS(3) : how)) return entry;
  }
  if (how < REPROSUM_DOUBLE_BINS(0) || how > REPROSUM_FLOAT_BINS(255)) {
    detail::refuse_argument(std::to_string(how) + " is not a method");
  }
  refuse_folds(folds_of(how));
}

void check_rank_one(const array& it, const char* name) {
  if (it.view.shape().size() == 1) return;
  detail::refuse_argument(std::string("the ") + name + " must have one axis, not the shape " +
                          detail::text_of(it.view.shape()));
}

}  // namespace

const char* name_of(reprosum_type type) {
  constexpr const char* names[] = {"float64",   "float32", "float16", "bfloat16", "complex128",
                                   "complex64", "int32",   "int64",   "uint32",   "uint64"};
  if (type < REPROSUM_FLOAT64 || type > REPROSUM_UINT64)
    detail::refuse_argument(std::to_string(type) + " is not a type");
  return names[type - REPROSUM_FLOAT64];
}

dims all_axes(const array& x) {
  std::vector<std::size_t> axes(x.view.shape().size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

reprosum_method checked_method(reprosum_method how) { return entry_of(how).number; }

reprosum_method binned_method(bool has_float_bins, int folds) {
  if (folds < 0 || folds > 255) refuse_folds(folds);
  return has_float_bins ? REPROSUM_FLOAT_BINS(folds) : REPROSUM_DOUBLE_BINS(folds);
}

const state_table& states_of(reprosum_method how) { return entry_of(how).states(); }

void with_operations(const place& at, reprosum_method how,
                     const std::function<void(const operation_table&)>& use) {
  const method_entry& entry = entry_of(how);
  if (at.device < 0) return use(entry.on_cpu());
  cuda::run(at, [&] { use(entry.on_cuda()); });
}

detail::number_type number_type_of(reprosum_type type, const char* name) {
  using detail::number_type;
  if (type == REPROSUM_FLOAT64 || type == REPROSUM_COMPLEX128) return number_type::f64;
  if (type == REPROSUM_FLOAT32 || type == REPROSUM_COMPLEX64) return number_type::f32;
  if (type == REPROSUM_FLOAT16) return number_type::f16;
  if (type == REPROSUM_BFLOAT16) return number_type::bf16;
  throw unsupported(std::string("the ") + name + " must be floating-point, not " + name_of(type));
}

detail::input_array input_of(const array& x, reprosum_method how) {
  const detail::number_type type = number_type_of(x.type, "input");
  if (type == detail::number_type::f64 && has_float_bins(checked_method(how))) {
    throw unsupported(std::string("float32 bins would narrow ") + name_of(x.type) + " terms");
  }
  return {x.view.data(), type, x.is_swapped};
}

detail::output_array output_of(const array& out, bool has_complex_result) {
  const detail::number_type type = number_type_of(out.type, "output");
  if (is_complex(out.type) != has_complex_result) {
    throw unsupported(std::string("the result is ") + (has_complex_result ? "complex" : "real") +
                      ", but the output is " + name_of(out.type));
  }
  return {out.view.data(), type};
}

detail::indexed_sums indexed_sums_of(const array& x, const array& indices, reprosum_method how) {
  check_rank_one(x, "input");
  check_rank_one(indices, "offsets or keys");
  const reprosum_type type = indices.type;
  if (type < REPROSUM_INT32 || type > REPROSUM_UINT64 || indices.is_swapped) {
    throw unsupported(std::string("offsets and keys must be native integers, not ") +
                      name_of(type));
  }
  const auto step_of = [](const array& it) {
    const detail::i64 step = it.view.shape()[0] > 1 ? it.view.strides()[0] : 1;
    const u64 span = detail::checked_product(detail::magnitude_of(step),
                                             static_cast<u64>(it.view.shape()[0]), "elements");
    detail::checked_product(span, 16, "bytes");
    return step;
  };
  detail::indexed_sums problem{};
  problem.x = input_of(x, how);
  problem.n = static_cast<u64>(x.view.shape()[0]);
  problem.parts = is_complex(x.type) ? 2 : 1;
  problem.step = step_of(x) * problem.parts;
  problem.indices = {indices.view.data(), type == REPROSUM_INT64 || type == REPROSUM_UINT64,
                     type <= REPROSUM_INT64, step_of(indices)};
  return problem;
}

}  // namespace reprosum::runtime
