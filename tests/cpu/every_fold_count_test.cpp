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
struct engine<tests::in_one_pass> : dispatch::device_engine<simulator::queue<true>> {};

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

template <class T, class Method>
void check_columns(const array& terms) {
  constexpr std::size_t width = 20;
  const method how = method_of<T, Method>();
  const auto values = values_of<T>(terms);
  std::vector<T> sums(width);
  sum(reprosum::on_cpu(), reprosum::array_view(values.data(), {terms.size() / width, width}), 0,
      reprosum::array_view(sums.data(), width), Method{});
  for (std::size_t column = 0; column < width; ++column) {
    reference wanted(how);
    for (std::size_t i = column; i < terms.size(); i += width) wanted.add(terms[i]);
    EXPECT_TRUE(same_bits(array_of(sums)[column], wanted.value())) << how;
  }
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
  // Sums along axes are slower still to compile.
  if constexpr (K == 2 || K == 5 || K == 21 || K == 52) {
    for (const int fields : {3 * type.bin_width, type.max_field() - 3 * type.bin_width}) {
      // Pairs of lines that cancel follow the first, and rise ever higher.
      array terms = source.window(type, 61 * 20, 20, 30);
      for (std::size_t i = 20; i < terms.size(); ++i) {
        const int top = 20 + fields * static_cast<int>(i) / static_cast<int>(terms.size());
        terms.set(
            i, i / 20 % 2 == 0 ? terms[i - 20] ^ type.sign() : source.window(type, 1, top, 9)[0]);
      }
      check_columns<T, reprosum::binned<T, K>>(terms);
    }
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
