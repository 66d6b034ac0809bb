// Every legal K, for the CPU's loops and the device kernels. It takes minutes to
// compile, so it is built only with REPROSUM_TEST_EVERY_FOLD_COUNT, in parts.
#include <utility>

#include <reprosum/reprosum.hpp>

#include "../simulator/executor.hpp"
#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"

namespace tests {

// The scan in three launches has the same arithmetic, and would double the time to compile.
struct in_one_pass : simulator::on_simulator {};

}  // namespace tests

namespace reprosum::detail {

template <>
inline constexpr bool is_executor<tests::in_one_pass> = true;

template <>
struct engine<tests::in_one_pass> : backend::device_engine<simulator::queue<true>> {};

}  // namespace reprosum::detail

namespace tests {
namespace {

template <class T, class Method, class Executor>
void check_on(const Executor& where, const array& terms) {
  const method how = method_of<T, Method>();
  reference wanted(how);
  auto values = values_of<T>(terms);
  reprosum::accumulator<Method> total;
  accumulate(where, total, values);
  cumsum(where, values, values, Method{});
  EXPECT_TRUE(same_bits(array_of(values), wanted.scan(terms))) << how;
  EXPECT_EQ(total.to_bytes(), wanted.to_bytes()) << how;
}

template <class T, int K>
void check_folds() {
  const format type = format_with(sizeof(T));
  const in_one_pass device{
      {std::make_shared<simulator::device>(simulator::machine_shape{4, false}, test_seed()), {8}}};
  term_source source;
  // The whole range below each of the highest bins, where scaling decides what fits.
  for (const int below_top : {0, type.bin_width, 2 * type.bin_width, type.max_field() - 30}) {
    const int top = type.max_field() - below_top;
    const array terms = source.window(type, 1500, top, top + type.precision);
    check_on<T, reprosum::binned<T, K>>(reprosum::on_cpu(), terms);
    check_on<T, reprosum::binned<T, K>>(device, terms);
  }
}

template <class T, int... offset>
void check_all(std::integer_sequence<int, offset...> /*offsets*/) {
  const auto check_own = [](auto folds) {
    if constexpr (folds % PARTS == PART) check_folds<T, folds>();
  };
  (check_own(std::integral_constant<int, offset + 2>{}), ...);
}

#define NAME_OF_PART(part) NUMBERED(Part, part)
#define NUMBERED(name, number) name##number

TEST(EveryFoldCount, NAME_OF_PART(PART)) {
  check_all<double>(std::make_integer_sequence<int, 51>{});
  check_all<float>(std::make_integer_sequence<int, 20>{});
}

}  // namespace
}  // namespace tests
