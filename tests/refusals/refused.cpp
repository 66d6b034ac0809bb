// Programs that must not compile. CMakeLists.txt picks one, and names the message to expect.
#include <complex>
#include <deque>
#include <functional>
#include <numeric>

#include <reprosum/reprosum.hpp>

template <class T>
struct unknown {
  [[nodiscard]] T* data() const { return nullptr; }
  [[nodiscard]] static int size() { return 2; }
};

// An iterator like that of Thrust's device_vector.
struct by_proxy : std::deque<double>::iterator {
  std::reference_wrapper<double> operator*() const;
};

int main() {
  [[maybe_unused]] double out[2];
  [[maybe_unused]] const double doubles[] = {1, 2};
  [[maybe_unused]] const float floats[] = {1, 2};
  [[maybe_unused]] const int integers[] = {1, 2};
  [[maybe_unused]] const std::complex<double> waves[] = {1, 2};
  const std::deque<double> deque{1, 2};
  using namespace reprosum;
  return static_cast<int>(EXPRESSION);
}
