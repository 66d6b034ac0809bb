// Carries out a request through a Session, which is one call's use of an OpenCL or a SYCL queue:
//
//   tuning(), limits(), needs_fixed_grid()
//   program_for(text, scans)        built, probed and kept
//   reaches(location, alignment)    whether a kernel can use that memory
//   scratch(bytes), staging(bytes)  device memory until the call's work ends; one of each
//   copy(to, from, bytes), launch(program, kernel, shape, arguments)     in order
#pragma once

#include "plan.hpp"
#include "programs.hpp"

namespace reprosum::detail::opencl {

struct argument {
  enum { memory, local_memory, value } kind;
  const location* at;  // its offset is left out
  u64 bits;
  u64 bytes;

  static argument of(const location& at) { return {memory, &at, 0, 0}; }

  template <class Value>
  static argument of_value(Value it) {
    return {value, nullptr, bit_cast<bits_t<Value>>(it), sizeof it};
  }
};

template <class Session>
class driver {
 public:
  driver(Session& session, const request& it)
      : session_(session),
        it_(it),
        program_(session.program_for(program_text(it), it.scans)),
        plan_(it, limits(), session.tuning(), session.needs_fixed_grid()),
        space_(
            session.scratch(results_offset() + 16 + plan_.max_groups * it.method.partial_bytes())),
        chunk_terms_(plan_.most_terms()) {
    place_arrays();
  }

  void run() {
    if (it_.running.exists()) session_.copy(space_, it_.running, it_.method.state_bytes);
    u64 done = 0;
    do {
      const u64 count = min(chunk_terms_, it_.n - done);
      run_chunk(is_reversed(it_.kind) ? it_.n - done - count : done, count, done == 0);
      done += count;
    } while (done < it_.n);
    if (!it_.scans && it_.out.exists() && !out_.is_direct) {
      session_.copy(it_.out, out_.at, it_.out_bytes());
    }
    if (it_.running.exists()) session_.copy(it_.running, space_, it_.method.state_bytes);
  }

 private:
  // An array as the kernels see it: the caller's own memory, or a copy.
  struct placed {
    location at;
    bool is_direct;
  };

  static constexpr u64 streamed_bytes = u64{16} << 20;

  [[nodiscard]] dispatch::device_limits limits() const {
    dispatch::device_limits own = session_.limits();
    own.max_group_size = min(own.max_group_size, program_->max_group_size);
    return own;
  }

  // In the work_space of src/opencl/sum.cl.
  [[nodiscard]] u64 results_offset() const { return 2 * it_.method.state_bytes; }

  void place_arrays() {
    const auto place = [&](const location& at, u64 bytes, u64 alignment, u64 bytes_per_term) {
      if (bytes == 0) return placed{space_, true};
      if (session_.reaches(at, alignment)) return placed{at, true};
      // An even count keeps the two parts of a complex number together.
      if (bytes_per_term != 0)
        chunk_terms_ = min(chunk_terms_, max(streamed_bytes / bytes_per_term / 2, u64{1}) * 2);
      return placed{{}, false};
    };
    for (const input& array : it_.inputs) {
      inputs_.push_back(place(array.at, array.bytes, array.alignment, array.bytes_per_term));
    }
    out_ = place(it_.out, it_.out.exists() ? it_.out_bytes() : 0, size_of(it_.out_type),
                 it_.scans ? it_.out_element_bytes() : 0);
    if (!it_.scans && (!it_.out.exists() || !out_.is_direct))
      out_.at = space_.plus(results_offset());

    std::vector<std::pair<placed*, u64>> copies;
    u64 total = 0;
    const auto reserve = [&](placed& array, u64 bytes, u64 bytes_per_term) {
      if (array.is_direct) return;
      copies.emplace_back(&array, total);
      total += divide_up(bytes_per_term != 0 ? min(bytes, chunk_terms_ * bytes_per_term) : bytes,
                         u64{256}) *
               256;
    };
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      reserve(inputs_[k], it_.inputs[k].bytes, it_.inputs[k].bytes_per_term);
    }
    if (it_.scans) reserve(out_, it_.out_bytes(), it_.out_element_bytes());
    if (total == 0) return;
    const location staging = session_.staging(total);
    for (const auto& [array, offset] : copies) array->at = staging.plus(offset);
  }

  // The library's own terms are elementwise, and count from the chunk's start. An expression's
  // count from 0, and it has its arrays whole.
  void run_chunk(u64 first, u64 count, bool is_first) {
    std::vector<argument> terms;
    u64 first_index = first;
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const input& array = it_.inputs[k];
      const u64 skipped = first * array.bytes_per_term;
      if (array.bytes_per_term != 0) first_index = 0;
      if (!inputs_[k].is_direct && array.bytes_per_term != 0) {
        session_.copy(inputs_[k].at, array.at.plus(skipped),
                      min(count * array.bytes_per_term, array.bytes - skipped));
      } else if (!inputs_[k].is_direct && is_first) {
        session_.copy(inputs_[k].at, array.at, array.bytes);
      }
      terms.push_back(argument::of(inputs_[k].at));
      terms.push_back(
          argument::of_value(inputs_[k].at.offset + (inputs_[k].is_direct ? skipped : 0)));
    }
    for (const scalar& value : it_.scalars)
      terms.push_back({argument::value, nullptr, value.bits, value.bytes});

    const u64 out_skipped = it_.scans ? first * it_.out_element_bytes() : 0;
    const u64 share = plan_.share_of(count);
    const auto groups = static_cast<int>(divide_up(count, share));
    const int grid = max(groups, plan_.fixed_grid);
    const bool needs_state = !it_.scans || it_.running.exists() || count != it_.n || count == 0;
    for (int part = 0; part < it_.parts; ++part) {
      const auto launch = [&](kernel_id kernel, int group_count, std::size_t local_bytes) {
        std::vector<argument> all{
            argument::of(space_),
            {argument::local_memory, nullptr, 0, local_bytes},
            argument::of_value(first_index),
            argument::of_value(count),
            argument::of_value(static_cast<u32>(share)),
            argument::of_value(part),
            argument::of_value(it_.running.exists() || !is_first ? 1 : 0),
            argument::of_value(plan_.items_shift),
            argument::of(out_.at),
            argument::of_value(out_.at.offset + (out_.is_direct ? out_skipped : 0))};
        all.insert(all.end(), terms.begin(), terms.end());
        session_.launch(*program_, kernel, {group_count, plan_.group_size, local_bytes}, all);
      };
      if (groups > (needs_state ? 0 : 1)) launch(fold_kernel, grid, plan_.tile_state_bytes);
      if (groups > 0 && it_.scans) launch(scan_kernel, grid, plan_.scan_bytes);
      if (needs_state) launch(finish_kernel, 1, 8);
    }
    if (it_.scans && !out_.is_direct) {
      session_.copy(it_.out.plus(out_skipped), out_.at, count * it_.out_element_bytes());
    }
  }

  Session& session_;
  const request& it_;
  decltype(std::declval<Session&>().program_for(std::declval<program_text>(), true)) program_;
  plan plan_;
  location space_;
  u64 chunk_terms_;
  std::vector<placed> inputs_;
  placed out_{};
};

// Specialised for each executor that compiles at run time, with with_session(executor, use).
// Besides what the driver needs, a session has will_block(), wait(), detach() and check_arrays().
template <class Executor>
struct runtime {
  static_assert(
      sizeof(Executor) == 0,
      "reprosum: OpenCL buffers and expressions need on_opencl, or on_sycl with sycl_opencl.hpp");
};

template <class Executor>
void perform(blocking_call /*how*/, const Executor& where, const request& it) {
  runtime<Executor>::with_session(where, [&](auto& session) {
    check_request(it);
    session.check_arrays(it);
    session.will_block();
    driver(session, it).run();
    session.wait();
  });
}

template <class Executor>
auto perform(async_call /*how*/, const Executor& where, const request& it) {
  return runtime<Executor>::with_session(where, [&](auto& session) {
    check_request(it);
    session.check_arrays(it);
    driver(session, it).run();
    return session.detach();
  });
}

}  // namespace reprosum::detail::opencl
