#include <Eigen/Core>

#include <reprosum/reprosum.hpp>

#include "../support/checks.hpp"

namespace tests {
namespace {

using by_rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Matrix = Eigen::MatrixXd>
Matrix numbered() {
  return Matrix::NullaryExpr(
      4, 4, [](Eigen::Index i, Eigen::Index j) { return static_cast<double>(10 * i + j); });
}

template <class Derived>
double sum_of_base(const Eigen::DenseBase<Derived>& x) {
  return reprosum::sum(x);
}

TEST(EigenObjects, AnyStoredPartOfAMatrixSums) {
  const auto check = [](const auto& m) {
    EXPECT_EQ(reprosum::sum(m), 264);
    EXPECT_EQ(reprosum::sum(m.row(1)), 46);
    EXPECT_EQ(reprosum::sum(m.col(1)), 64);
    EXPECT_EQ(reprosum::sum(m.diagonal()), 66);
    EXPECT_EQ(reprosum::sum(m.diagonal(1)), 36);
    EXPECT_EQ(reprosum::sum(m.block(1, 2, 3, 2)), 135);
    EXPECT_EQ(reprosum::sum(m.block(1, 2, 1, 2)), 25);
    EXPECT_EQ(reprosum::sum(m.block(1, 2, 0, 2)), 0);
    EXPECT_EQ(reprosum::sum(m.transpose().row(2).tail(2).array()), 54);
    EXPECT_EQ(sum_of_base(m.row(3)), 126);
    EXPECT_EQ(reprosum::mean(m.row(2)), 21.5);
    EXPECT_EQ(reprosum::transform_sum(m.row(1), std::negate<double>{}), -46);
  };
  check(numbered());
  check(numbered<by_rows>());

  const Eigen::MatrixXd m = numbered();
  using strided = Eigen::InnerStride<>;
  EXPECT_EQ(reprosum::sum(Eigen::Ref<const Eigen::RowVectorXd, 0, strided>(m.row(1))), 46);
  EXPECT_EQ(reprosum::sum(Eigen::Map<const Eigen::VectorXd, 0, strided>(&m(1, 0), 3, strided(0))),
            30);
  EXPECT_EQ(reprosum::sum(Eigen::VectorXd()), 0);

  Eigen::Matrix2cd z;
  z << std::complex(1.0, 2.0), std::complex(3.0, 4.0), 50, 60;
  EXPECT_EQ(reprosum::sum(z.row(0)), std::complex(4.0, 6.0));
  EXPECT_EQ(reprosum::sum(z.imag()), 6);
  EXPECT_EQ(reprosum::dotc(z.row(0), z.row(1)), std::complex(230.0, -340.0));
}

TEST(EigenObjects, MatricesPairByIndex) {
  const Eigen::MatrixXd m = numbered();
  EXPECT_EQ(reprosum::dot(m, numbered<by_rows>()), m.cwiseProduct(m).sum());
  EXPECT_EQ(reprosum::dot(m, m.transpose()), m.cwiseProduct(m.transpose()).sum());
  EXPECT_EQ(reprosum::dot(m.row(1), m.col(2)), m.row(1).dot(m.col(2)));
  EXPECT_TRUE(throws<std::invalid_argument>("shape (3, 2) instead of (2, 3)", [&] {
    return reprosum::dot(m.block(0, 0, 2, 3), m.block(0, 0, 3, 2));
  }));
}

TEST(EigenObjects, BesideAVectorAMatrixCountsAsItIsStored) {
  const Eigen::Vector4d second(0, 1, 0, 0);
  EXPECT_EQ(reprosum::dot(numbered().block(1, 1, 2, 2), second), 21);
  EXPECT_EQ(reprosum::dot(second, numbered<by_rows>().block(1, 1, 2, 2)), 12);
}

TEST(EigenObjects, AnOutputGetsItsOwnElementsAlone) {
  Eigen::MatrixXd m = numbered();
  Eigen::MatrixXd wanted = m;
  reprosum::cumsum(Eigen::Vector4d(1, 2, 3, 4), m.row(0));
  wanted.row(0) << 1, 3, 6, 10;
  EXPECT_EQ(m, wanted);

  reprosum::cumsum(m.row(1), m.row(2), reprosum::prefix::reversed_exclusive);
  wanted.row(2) << 36, 25, 13, 0;
  EXPECT_EQ(m, wanted);

  reprosum::cumsum(numbered<by_rows>().block(0, 0, 2, 2), m.block(2, 2, 2, 2));
  wanted.block(2, 2, 2, 2) << 0, 1, 11, 22;
  EXPECT_EQ(m, wanted);

  Eigen::Matrix2i keys;
  keys << 3, 0, 3, 1;
  reprosum::group_sum(numbered<by_rows>().block(1, 0, 2, 2), keys, m.block(0, 0, 2, 2));
  wanted.block(0, 0, 2, 2) << 11, 0, 21, 30;
  EXPECT_EQ(m, wanted);

  keys(1, 1) = 4;
  EXPECT_TRUE(throws<std::invalid_argument>("key at position 3", [&] {
    reprosum::group_sum(numbered().block(0, 0, 2, 2), keys, m.block(0, 0, 2, 2));
  }));
  EXPECT_TRUE(throws<std::invalid_argument>("overlaps the input",
                                            [&] { reprosum::cumsum(m.row(1), m.col(1)); }));
  EXPECT_EQ(m, wanted);
}

}  // namespace
}  // namespace tests
