// Programs that must not compile. CMakeLists.txt picks one, and names the message to expect.
#include <complex>
#include <functional>

#include <reprosum/reprosum.hpp>

int main() {
  [[maybe_unused]] const double doubles[] = {1, 2};
  [[maybe_unused]] const float floats[] = {1, 2};
  [[maybe_unused]] const int integers[] = {1, 2};
  using namespace reprosum;
  return static_cast<int>(EXPRESSION);
}
