// Checked calls into a runtime. The .inc files of this folder are included in the namespace of CUDA
// and in that of HIP, where REPROSUM_GPU(Name) stands for cudaName or hipName.

using status = REPROSUM_GPU(Error_t);
using stream_handle = REPROSUM_GPU(Stream_t);

// An error that the library reports or handles itself must not show in the caller's next check.
inline bool succeeded(status result) {
  if (result != REPROSUM_GPU(Success)) static_cast<void>(REPROSUM_GPU(GetLastError)());
  return result == REPROSUM_GPU(Success);
}

inline void check(status result, const char* action) {
  if (succeeded(result)) return;
  throw device_error(std::string("reprosum: ") + runtime_name + " could not " + action + ": " +
                         REPROSUM_GPU(GetErrorName)(result) + " (" +
                         REPROSUM_GPU(GetErrorString)(result) + ")",
                     result);
}

// Allocations, queries and waits would otherwise break a graph capture on any other stream.
class relaxed_capture_mode {
 public:
  relaxed_capture_mode() { exchange(); }
  ~relaxed_capture_mode() { exchange(); }
  relaxed_capture_mode(const relaxed_capture_mode&) = delete;
  relaxed_capture_mode& operator=(const relaxed_capture_mode&) = delete;

 private:
  void exchange() { succeeded(REPROSUM_GPU(ThreadExchangeStreamCaptureMode)(&mode_)); }

  REPROSUM_GPU(StreamCaptureMode) mode_ = REPROSUM_GPU(StreamCaptureModeRelaxed);
};

inline int current_device() {
  int device = 0;
  check(REPROSUM_GPU(GetDevice)(&device), "find the current device");
  return device;
}

struct pointer_facts {
  enum { plain, pinned, managed, on_device } kind;
  int device;
  void* device_address;
};
