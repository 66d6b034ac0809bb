// The calls of reprosum.torch's _kernels.py and _random.py, which say what the arguments mean.
#include <cstring>

#include <reprosum/cpu/threads/team.hpp>

#include "layer_tensors.hpp"
#include "torch_allocator.hpp"

namespace reprosum::python {
namespace layer_tensors {
namespace {

using any = nb::handle;

// Runs work(place). Less work than this does not repay releasing the GIL, but a launch may wait.
template <class Work>
void run(const tensor& out, i64 elements, const Work& work) {
  const runtime::place at = place_of(out);
  std::optional<torch_allocator> temporaries;
  if (at.device >= 0) temporaries.emplace(at);
  std::optional<nb::gil_scoped_release> release;
  if (at.device >= 0 || elements > 4096) release.emplace();
  work(at);
}

int function_named(const char* name) {
  for (const layers::function_facts& row : layers::functions) {
    if (std::strcmp(row.name, name) == 0) return static_cast<int>(&row - layers::functions);
  }
  refuse_argument(std::string("there is no elementwise function ") + name);
}

void run_function(int function, tensor_list inputs, const tensor& out) {
  if (out.size() == 0) return;
  const layers::layout all = layout_of(out, inputs, axis_order(out.rank(), {&out, 1}), false);
  run(out, all.size(), [&](const runtime::place& at) { layers::apply(at, function, all); });
}

void copy(const tensor& from, const tensor& to) {
  check_is_float(*from.type);
  check_is_float(*to.type);
  run_function(function_named("copy"), {&from, 1}, to);
}

// Makes it a contiguous float32 tensor.
void widen(tensor& x) {
  tensor wider;
  allocate(x, x.shape, float32(), wider);
  copy(x, wider);
  x = wider;
}

// Calls write(out), or goes through a temporary.
template <class Write>
nb::object write_to(const tensor& out, bool needs_temporary, const Write& write) {
  if (needs_temporary) {
    tensor temporary;
    allocate(out, out.shape, *out.type, temporary);
    write(temporary);
    copy(temporary, out);
  } else {
    write(out);
  }
  return out.object;
}

// Opens the given output, or allocates one in row-major order.
void output_of_shape(const integers& shape, tensor_list inputs, any given, any dtype, tensor& out) {
  if (given.is_none()) return allocate(leader_of(inputs), shape, result_type(inputs, dtype), out);
  open_output(given, dtype, out);
  if (out.shape != shape)
    refuse_argument("out has the shape " + text_of(out.shape) + " instead of " + text_of(shape));
}

// The function of one operand that pow takes for a known exponent, or null.
const char* short_way_to_power(const tensor& exponent) {
  constexpr std::pair<float, const char*> ways[] = {{2, "square"},      {3, "cube"},
                                                    {0.5F, "sqrt"},     {-0.5F, "rsqrt"},
                                                    {-1, "reciprocal"}, {-2, "inverse_square"}};
  for (const auto& [power, name] : ways) {
    if (exponent.data == nullptr && exponent.constant == power) return name;
  }
  return nullptr;
}

nb::object apply(const char* name, const nb::tuple& operands, any given_out, any dtype) {
  int function = function_named(name);
  const int count = layers::functions[function].inputs;
  if (operands.size() != static_cast<std::size_t>(count)) {
    throw runtime::unsupported(std::string(name) + " takes " + std::to_string(count) +
                               " operands, not " + std::to_string(operands.size()));
  }
  tensor opened[layers::max_inputs];
  for (int k = 0; k < count; ++k) open_input(operands[k], opened[k]);
  tensor_list inputs{opened, count};

  tensor out;
  if (given_out.is_none()) {
    const integers shape = broadcast_shape(inputs);
    check_broadcasts(inputs, shape);
    allocate(leader_of(inputs), shape, axis_order(shape.size(), inputs), result_type(inputs, dtype),
             out);
  } else {
    open_output(given_out, dtype, out);
    check_broadcasts(inputs, out.shape);
  }
  check_is_float(*out.type);
  check_devices(inputs, out);

  if (const char* way = std::strcmp(name, "pow") == 0 ? short_way_to_power(opened[1]) : nullptr) {
    function = function_named(way);
    inputs.size = 1;
  }
  return write_to(out, !given_out.is_none() && disturbs(out, inputs),
                  [&](const tensor& to) { run_function(function, inputs, to); });
}

// The first input of a row kernel, which gives the result its shape.
void open_rows(any given, tensor& x) {
  open(given, x);
  check_is_float(*x.type);
}

// The first `typed` inputs decide the result's type.
nb::object transform_rows(const layers::row_call& call, tensor_list inputs, int typed,
                          any given_out, any dtype) {
  const integers& shape = inputs.first->shape;
  check_broadcasts(inputs, shape);
  tensor out;
  output_of_shape(shape, {inputs.first, typed}, given_out, dtype, out);
  check_is_float(*out.type);
  check_devices(inputs, out);
  if (out.size() == 0) return out.object;
  return write_to(out, !given_out.is_none() && disturbs(out, inputs), [&](const tensor& to) {
    const layers::layout all = layout_of(to, inputs, axis_order(to.rank()), true);
    run(to, all.size(), [&](const runtime::place& at) { layers::transform_rows(at, call, all); });
  });
}

nb::object softmax(any x, bool is_log, bool is_safe, float scale, any mask,
                   std::optional<i64> causal_offset, any dtype, any out) {
  tensor inputs[2];
  open_rows(x, inputs[0]);
  open_or(mask, 0, inputs[1]);
  const bool has_bool_mask = inputs[1].type != nullptr && inputs[1].type->number == REPROSUM_BOOL;
  if (inputs[1].type != nullptr && !has_bool_mask && !inputs[1].type->is_floating())
    throw runtime::unsupported("a mask must be of booleans or of floats, not of integers");
  layers::softmax_call call{is_log, is_safe, has_bool_mask, scale, 0, 0};
  if (causal_offset) {
    const integers& shape = inputs[0].shape;
    if (shape.size() < 2) refuse_argument("a causal softmax needs two axes, not " + text_of(shape));
    call.queries = shape[shape.size() - 2];
    call.causal_offset = std::clamp(*causal_offset, -call.queries, shape[shape.size() - 1]);
  }
  return transform_rows(call, {inputs, 2}, 1, out, dtype);
}

// The gradient and what the forward pass saved.
void open_pair(any grad, any saved, tensor* inputs) {
  open_rows(grad, inputs[0]);
  open_rows(saved, inputs[1]);
  if (inputs[0].shape == inputs[1].shape) return;
  refuse_argument("the gradient has the shape " + text_of(inputs[0].shape) + " instead of " +
                  text_of(inputs[1].shape));
}

nb::object softmax_backward(any grad, any y, bool is_log, float scale, any dtype, any out) {
  tensor inputs[2];
  open_pair(grad, y, inputs);
  return transform_rows(layers::softmax_backward_call{is_log, scale}, {inputs, 2}, 2, out, dtype);
}

integers one_for_each_row(const tensor& x) {
  if (x.rank() == 0) refuse_argument("a layer norm needs a tensor with an axis");
  integers shape;
  shape.append(x.shape.begin(), x.shape.end() - 1);
  shape.push_back(1);
  return shape;
}

nb::tuple layer_norm(any x, any weight, any bias, double eps, bool is_centred) {
  tensor inputs[3];
  open_rows(x, inputs[0]);
  open_or(weight, 1, inputs[1]);
  open_or(bias, -0.0F, inputs[2]);  // which alone leaves both zeros as they are
  tensor means;
  tensor rstds;
  allocate(inputs[0], one_for_each_row(inputs[0]), float32(), means);
  allocate(means, means.shape, float32(), rstds);
  if (inputs[0].size() == 0) {
    tensor undefined;
    undefined.constant = layers::not_a_number();
    for (const tensor* each : {&means, &rstds})
      run_function(function_named("copy"), {&undefined, 1}, *each);
  }
  const layers::norm_call call{is_centred, eps, static_cast<float*>(means.data),
                               static_cast<float*>(rstds.data)};
  return nb::make_tuple(transform_rows(call, {inputs, 3}, 1, nb::none(), nb::none()), means.object,
                        rstds.object);
}

const float* open_statistic(any given, const tensor& x, tensor& found) {
  open_rows(given, found);
  check_devices({&found, 1}, x);
  if (found.size() != one_for_each_row(x).product()) {
    refuse_argument("a mean or an rstd of the shape " + text_of(found.shape) +
                    " does not have one number for each row of " + text_of(x.shape));
  }
  if (found.type != &float32() || !found.is_contiguous()) widen(found);
  return static_cast<const float*>(found.data);
}

nb::object layer_norm_backward(any grad, any x, any mean, any rstd, any weight, bool is_centred) {
  tensor inputs[3];
  open_pair(grad, x, inputs);
  open_or(weight, 1, inputs[2]);
  tensor means;
  tensor rstds;
  const layers::norm_backward_call call{
      is_centred ? open_statistic(mean, inputs[1], means) : nullptr,
      open_statistic(rstd, inputs[1], rstds)};
  return transform_rows(call, {inputs, 3}, 1, nb::none(), torch->dtypes[inputs[1].type->name]);
}

nb::object matrix_product(any a, any b, any given_bias, any dtype, bool is_chained, any given_out) {
  tensor opened[3];
  tensor& x = opened[0];
  tensor& y = opened[1];
  tensor& bias = opened[2];
  const tensor_list inputs{opened, given_bias.is_none() ? 2 : 3};
  open(a, x);
  open(b, y);
  const integers shape = matmul::shape(x.shape, y.shape);
  if (inputs.size == 3) {
    open(given_bias, bias);
    matmul::check_bias(bias.shape, shape);
  }
  tensor out;
  output_of_shape(shape, inputs, given_out, dtype, out);
  check_devices(inputs, out);

  // The library takes factors of one type, and a bias of theirs or of the result's.
  const auto needs_wider_bias = [&] {
    return inputs.size == 3 && bias.type != x.type && bias.type != out.type;
  };
  if (x.type != y.type || (needs_wider_bias() && out.type != &float32())) {
    if (x.type != &float32()) widen(x);
    if (y.type != &float32()) widen(y);
  }
  if (needs_wider_bias()) widen(bias);

  const auto overlaps = [&](const tensor& input) { return out.overlaps(input); };
  const bool needs_temporary =
      !given_out.is_none() && std::any_of(inputs.begin(), inputs.end(), overlaps);
  return write_to(out, needs_temporary, [&](const tensor& to) {
    const arrays all{x, y, to, nullptr, inputs.size == 3 ? &bias : nullptr};
    run(to, x.size() + y.size() + to.size(), [&](const runtime::place& at) {
      matmul::run(at, is_chained ? REPROSUM_CHAINED : REPROSUM_EXACT, all);
    });
  });
}

nb::object sum(any given, any dims, any keepdim, any dtype) {
  const reduction operation("sum", dims, keepdim, nb::int_(0));
  tensor x;
  open(given, x);
  tensor out;
  allocate(x, operation.shape(x.shape, x.shape), result_type({&x, 1}, dtype), out);
  run(out, x.size(), [&](const runtime::place& at) {
    operation.run(at, REPROSUM_EXACT, {x, x, out});
  });
  return out.object;
}

// `next_key` is called once the arguments have passed, so a refused fill leaves the generator
// alone.
void fill(layers::random_call call, any given, any probability, any next_key) {
  tensor out;
  open_output(given, nb::none(), out);
  if (call.kind == layers::distribution::uniform || call.kind == layers::distribution::normal)
    check_is_float(*out.type);
  tensor input;
  open_or(probability, 0, input);
  check_broadcasts({&input, 1}, out.shape);
  check_devices({&input, 1}, out);
  if (out.device >= 0 && runtime::cuda::is_capturing(place_of(out))) {
    throw std::runtime_error(
        "reprosum: a CUDA graph would replay the same random numbers; draw them outside the graph");
  }
  if (disturbs(out, {&input, 1})) widen(input);
  call.key = nb::cast<detail::u64>(next_key());
  if (out.size() == 0) return;
  const layers::layout all = layout_of(out, {&input, 1}, axis_order(out.rank()), false);
  run(out, all.size(), [&](const runtime::place& at) { layers::fill(at, call, all); });
}

void use_torch(const nb::kwargs& it) {
  torch = new torch_functions{it["tensor_type"],
                              it["to_dlpack"],
                              it["is_neg"],
                              it["data_ptr"],
                              it["empty_like"],
                              it["new_empty"],
                              it["new_empty_strided"],
                              it["get_num_threads"],
                              it["current_stream"],
                              nb::borrow<nb::dict>(it["dtypes"])};
}

void use_instruction_set(const std::string& name) {
  for (const isa set : {isa::best, isa::portable, isa::avx2, isa::avx512, isa::neon}) {
    if (name != name_of(set) || !is_supported(set)) continue;
    torch->instruction_set = set;
    return;
  }
  refuse_argument("this processor has no instruction set " + name);
}

// None may be any argument.
template <class Result, class... Arguments>
void define(nb::module_& module, const char* name, Result (*function)(Arguments...)) {
  module.def(name, function, (static_cast<void>(sizeof(Arguments)), nb::arg().none())...);
}

void bind(nb::module_& module) {
  using layers::distribution;
  module.def("layer_use_torch", use_torch);
  module.def("layer_use_instruction_set", use_instruction_set);
  module.def("layer_borrow_team", [](std::uintptr_t parallel, std::uintptr_t size) {
    auto& team = detail::cpu::borrowed_team;
    team = {detail::bit_cast<decltype(team.parallel)>(parallel),
            detail::bit_cast<decltype(team.size)>(size)};
  });
  nb::dict functions;
  for (const layers::function_facts& row : layers::functions) functions[row.name] = row.inputs;
  module.attr("layer_functions") = functions;
  define(module, "layer_apply", apply);
  define(module, "layer_softmax", softmax);
  define(module, "layer_softmax_backward", softmax_backward);
  define(module, "layer_norm", layer_norm);
  define(module, "layer_norm_backward", layer_norm_backward);
  define(module, "layer_matmul", matrix_product);
  define(module, "layer_sum", sum);
  module.def("layer_uniform", [](any x, double low, double high, any next_key) {
    fill({distribution::uniform, 0, low, high, 0, 0}, x, nb::none(), next_key);
  });
  module.def("layer_normal", [](any x, double mean, double deviation, any next_key) {
    fill({distribution::normal, 0, mean, deviation, 0, 0}, x, nb::none(), next_key);
  });
  module.def("layer_bernoulli", [](any x, any probability, any next_key) {
    fill({distribution::bernoulli, 0, 0, 0, 0, 0}, x, probability, next_key);
  });
  module.def("layer_integers", [](any x, i64 lowest, detail::u64 span, any next_key) {
    fill({distribution::integers, 0, 0, 0, lowest, span}, x, nb::none(), next_key);
  });
}

}  // namespace
}  // namespace layer_tensors

void bind_layers(nb::module_& module) { layer_tensors::bind(module); }

}  // namespace reprosum::python
