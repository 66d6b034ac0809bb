// One call's use of a stream: what CUDA and HIP share of the Queue in device_engine.hpp.

template <class Kernel>
void launch_in(stream_handle stream, Kernel kernel, const dispatch::launch_shape& shape) {
  void* arguments[] = {&kernel};
  check(REPROSUM_GPU(LaunchKernel)(reinterpret_cast<const void*>(run_kernel<Kernel>),
                                   dim3(static_cast<unsigned>(shape.groups)),
                                   dim3(static_cast<unsigned>(shape.group_size)), arguments,
                                   shape.shared_bytes, stream),
        "launch a kernel");
}

class stream_queue {
 public:
  explicit stream_queue(const executor& where) : stream_(where.stream()), tuning_(where.tuning()) {}

  stream_queue(const stream_queue&) = delete;
  stream_queue& operator=(const stream_queue&) = delete;

  ~stream_queue() {
    // After an exception the device may still be using the pinned result or the caller's memory.
    if (blocking_ && !waited_) waited_ = succeeded(synchronise());
    const auto release = [&](void* memory) { release_in_order(memory); };
    if (pooled_ != nullptr) {
      pooled_->temporaries.keep_up_to(dispatch::temporaries::largest_kept, release);
      scratch_pool::instance().give_back(*pooled_, stream_, waited_);
    }
    graph_set_.temporaries.keep_up_to(0, release);
    for (void* memory : {graph_set_.space.memory(), graph_set_.staging}) {
      if (memory != nullptr) release(memory);
    }
  }

  [[nodiscard]] stream_handle stream() const { return stream_; }
  [[nodiscard]] const device_tuning& tuning() const { return tuning_; }

  const dispatch::device_limits& limits() {
    if (limits_.compute_units == 0) {
      check(REPROSUM_GPU(DeviceGetAttribute)(&limits_.compute_units, compute_units_attribute,
                                             device()),
            "describe the device");
      int cache_bytes = 0;
      check(REPROSUM_GPU(DeviceGetAttribute)(&cache_bytes, cache_bytes_attribute, device()),
            "describe the device");
      limits_.cache_bytes = static_cast<std::size_t>(cache_bytes);
    }
    return limits_;
  }

  void* view(const void* pointer, std::size_t bytes) {
    const pointer_facts found = facts_of(pointer);
    if (found.kind == pointer_facts::managed) return found.device_address;
    if (found.kind == pointer_facts::on_device) {
      return found.device == device() ? found.device_address : nullptr;
    }
    if (found.kind == pointer_facts::pinned &&
        facts_of(static_cast<const char*>(pointer) + bytes - 1).kind == pointer_facts::pinned) {
      return found.device_address;
    }
    // A copy of pageable memory may read it before the stream gets there, and returns only when it
    // is done with it. Waiting first keeps the call in the stream's order.
    if (is_capturing()) refuse_argument("a graph cannot capture a call on plain host memory");
    check(synchronise(), "finish the stream's earlier work");
    return nullptr;
  }

  void copy(void* to, const void* from, std::size_t bytes) {
    check(REPROSUM_GPU(MemcpyAsync)(to, from, bytes, REPROSUM_GPU(MemcpyDefault), stream_), "copy");
  }

  void zero(void* memory, std::size_t bytes) {
    check(REPROSUM_GPU(MemsetAsync)(memory, 0, bytes, stream_), "clear memory");
  }

  template <class Kernel>
  void launch(const Kernel& kernel, const dispatch::launch_shape& shape) {
    launch_in(stream_, as_launched(kernel), shape);
  }

  dispatch::workspace& scratch() {
    return set().get_space([&](std::size_t bytes) { return allocate(bytes); });
  }

  static constexpr std::size_t staging_bytes() { return scratch_set::staging_bytes; }

  void* staging() {
    return set().get_staging([&](std::size_t bytes) { return allocate(bytes); });
  }

  void* temporary(dispatch::temporary use, std::size_t bytes) {
    return set().temporaries.get(
        use, bytes, [&](std::size_t size) { return allocate(size, true); },
        [&](void* memory) { release_in_order(memory); });
  }

  dispatch::pinned_result* pinned() {
    dispatch::pinned_result*& pinned = set().pinned;
    if (pinned == nullptr) pinned = allocate_pinned<dispatch::pinned_result>();
    return pinned;
  }

  void will_block() {
    if (is_capturing()) {
      refuse_argument("a graph cannot capture a blocking call; use its async form");
    }
    blocking_ = true;
  }

  void wait() {
    check(synchronise(), "finish the work");
    waited_ = true;
  }

  void detach() {}

 private:
  status synchronise() {
    const relaxed_capture_mode relaxed;
    return REPROSUM_GPU(StreamSynchronize)(stream_);
  }

  int device() {
    if (device_ < 0) device_ = current_device();
    return device_;
  }

  bool is_capturing() {
    if (!capturing_) {
      REPROSUM_GPU(StreamCaptureStatus) capture{};
      check(REPROSUM_GPU(StreamIsCapturing)(stream_, &capture), "use the stream");
      capturing_ = capture != REPROSUM_GPU(StreamCaptureStatusNone);
    }
    return *capturing_;
  }

  // A graph may run at any time and in any stream, so it owns its scratch.
  scratch_set& set() {
    if (is_capturing()) {
      if (!graphs_can_allocate) refuse_argument("this runtime's graphs cannot hold scratch memory");
      if (!has_memory_pools()) {
        refuse_argument(
            "this device has no memory pools, so its graphs cannot hold scratch memory; make the "
            "call outside the capture");
      }
      return graph_set_;
    }
    if (pooled_ == nullptr) pooled_ = &scratch_pool::instance().take(stream_);
    return *pooled_;
  }

  // Some devices, such as fractions of a GPU, cannot allocate in a stream's order.
  bool has_memory_pools() {
    if (!has_pools_) {
      int supported = 0;
      has_pools_ = succeeded(REPROSUM_GPU(DeviceGetAttribute)(&supported, memory_pools_attribute,
                                                              device())) &&
                   supported != 0;
    }
    return *has_pools_;
  }

  void release_in_order(void* memory) {
    const relaxed_capture_mode relaxed;
    if (has_memory_pools()) {
      succeeded(REPROSUM_GPU(FreeAsync)(memory, stream_));
    } else if (succeeded(synchronise())) {
      succeeded(REPROSUM_GPU(Free)(memory));
    }
  }

  void* allocate(std::size_t bytes, bool in_order = false) {
    const relaxed_capture_mode relaxed;
    void* memory = nullptr;
    check((in_order || is_capturing()) && has_memory_pools()
              ? REPROSUM_GPU(MallocAsync)(&memory, bytes, stream_)
              : REPROSUM_GPU(Malloc)(&memory, bytes),
          "allocate scratch memory");
    return memory;
  }

  stream_handle stream_;
  device_tuning tuning_;
  dispatch::device_limits limits_{0, max_group_size, 32, std::size_t{48} << 10};
  int device_ = -1;
  std::optional<bool> capturing_;
  std::optional<bool> has_pools_;
  bool blocking_ = false;
  bool waited_ = false;
  scratch_set* pooled_ = nullptr;
  scratch_set graph_set_;
};
