// Eigen's objects as ranges. The manual quotes this file.
#include <Eigen/Core>

#include <reprosum/reprosum.hpp>

int main() {
  Eigen::Matrix2d m;
  m << 1, 2, 3, 4;
  double bottom = reprosum::sum(m.row(1));       // 7
  reprosum::cumsum(m.diagonal(), m.diagonal());  // 1, 5
  return bottom == 7 && m(1, 0) == 3 && m(1, 1) == 5 ? 0 : 1;
}
