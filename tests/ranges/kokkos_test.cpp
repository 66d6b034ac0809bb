#include <gtest/gtest.h>

#include <Kokkos_Core.hpp>
#include <Kokkos_DynRankView.hpp>

#include <reprosum/reprosum.hpp>

namespace tests {
namespace {

template <class Layout>
auto numbered_view() {
  Kokkos::View<double**, Layout, Kokkos::HostSpace> m("m", 4, 4);
  for (int i = 0; i < 4; ++i) {
    for (int j = 0; j < 4; ++j) m(i, j) = 10 * i + j;
  }
  return m;
}

template <class Layout>
void check_kokkos_layout() {
  const auto m = numbered_view<Layout>();
  const auto row = [&](int i) { return Kokkos::subview(m, i, Kokkos::ALL); };
  const auto column = [&](int j) { return Kokkos::subview(m, Kokkos::ALL, j); };
  EXPECT_EQ(reprosum::sum(m), 264);
  EXPECT_EQ(reprosum::sum(row(1)), 46);
  EXPECT_EQ(reprosum::sum(column(1)), 64);
  EXPECT_EQ(reprosum::sum(Kokkos::subview(m, std::pair(1, 4), std::pair(2, 4))), 135);
  EXPECT_EQ(reprosum::sum(Kokkos::subview(m, 2, 3)), 23);
  EXPECT_EQ(reprosum::dot(m, numbered_view<Kokkos::LayoutLeft>()), 6376);
  EXPECT_EQ(
      reprosum::sum(Kokkos::DynRankView<const double, Kokkos::LayoutStride, Kokkos::HostSpace>(
          Kokkos::View<double*, Kokkos::LayoutStride, Kokkos::HostSpace>(column(1)))),
      64);

  reprosum::cumsum(column(1), column(0));
  reprosum::cumsum(row(0), row(0));
  const double wanted[4][4] = {{1, 2, 4, 7}, {12, 11, 12, 13}, {33, 21, 22, 23}, {64, 31, 32, 33}};
  for (int i = 0; i < 16; ++i) EXPECT_EQ(m(i / 4, i % 4), wanted[i / 4][i % 4]) << i;
}

// One test, because a process can start Kokkos only once.
TEST(KokkosViews, KeepTheirStrides) {
  const Kokkos::ScopeGuard running;
  check_kokkos_layout<Kokkos::LayoutRight>();
  check_kokkos_layout<Kokkos::LayoutLeft>();

  const Kokkos::View<double***, Kokkos::HostSpace> padded(
      Kokkos::view_alloc("padded", Kokkos::AllowPadding), 2, 3, 101);
  std::fill_n(padded.data(), padded.span(), 1.0);
  EXPECT_EQ(reprosum::sum(padded), 606);
  EXPECT_EQ(reprosum::sum(Kokkos::DynRankView<double, Kokkos::HostSpace>()), 0);
  EXPECT_EQ(reprosum::sum(Kokkos::View<double*, Kokkos::HostSpace>()), 0);
}

}  // namespace
}  // namespace tests
