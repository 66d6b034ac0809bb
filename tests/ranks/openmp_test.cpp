#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <complex>
#include <thread>

#include <reprosum/openmp.hpp>

#include "world.hpp"

namespace tests {
namespace {

template <class Method>
void check_reduction(const array& terms) {
  const std::vector<float> x = values_of<float>(terms);
  const reference wanted(method_of<float, Method>(), terms);
  for (const int threads : {1, 2, 3, 8}) {
    reprosum::accumulator<Method> running(x[0]);
#pragma omp parallel for num_threads(threads) schedule(dynamic, 7) reduction(+ : running)
    for (std::size_t i = 1; i < x.size(); ++i) running += x[i];
    EXPECT_EQ(running.to_bytes(), wanted.to_bytes()) << threads << " threads";
  }
}

TEST(OpenMp, AReductionGivesTheStateOfOneThread) {
  const array terms = term_source().anything(f32, 5000);
  check_reduction<reprosum::default_method>(terms);
  check_reduction<reprosum::exact>(terms);
  check_reduction<reprosum::binned<float, 2>>(terms);
  check_reduction<reprosum::binned<float, 21>>(terms);
  check_reduction<reprosum::binned<double, 30>>(terms);
  check_reduction<reprosum::binned<double, 52>>(terms);
}

TEST(OpenMp, ArraySectionsAndTasks) {
  const double terms[] = {1e17, 3, -1e17, 5};
  reprosum::accumulator<> fields[2];
#pragma omp parallel for num_threads(4) reduction(+ : fields[:2])
  for (int i = 0; i < 8; ++i) fields[i / 4] += terms[i % 4];
  reprosum::accumulator<> of_tasks;
#pragma omp parallel num_threads(4)
#pragma omp single
#pragma omp taskloop grainsize(1) reduction(+ : of_tasks)
  for (int i = 0; i < 4; ++i) of_tasks += terms[i];
  EXPECT_EQ(fields[0].value(), 8);
  EXPECT_EQ(fields[1], fields[0]);
  EXPECT_EQ(of_tasks, fields[0]);
}

TEST(OpenMp, ProductsAndComplexNumbers) {
  const double terms[] = {1e200, 3, -1e200, 5};
  reprosum::dot_accumulator dot;
  reprosum::complex_accumulator<> sum;
  reprosum::complex_dot_accumulator complex_dot;
#pragma omp parallel for num_threads(4) reduction(+ : dot, sum, complex_dot)
  for (int i = 0; i < 4; ++i) {
    dot.add_product(terms[i], std::abs(terms[i]));
    sum += std::complex(terms[i], 1.0);
    complex_dot.add_product(std::complex(terms[i], 1.0), std::complex(0.0, 1.0));
  }
  EXPECT_EQ(dot.value(), 34);
  EXPECT_EQ(sum.value(), std::complex(8.0, 4.0));
  EXPECT_EQ(complex_dot.value(), std::complex(-4.0, 8.0));
}

// Returns the largest OpenMP team in which a term was computed.
int team_of_a_sum() {
  const std::vector<double> x(1 << 20, 0.1);
  std::atomic<int> team{0};
  const double total = reprosum::transform_sum(reprosum::on_cpu(), x, [&](double term) {
    if (team < omp_get_num_threads()) team = omp_get_num_threads();
    return term;
  });
  EXPECT_EQ(total, 0.1 * (1 << 20));
  return team;
}

TEST(OpenMp, OnlyTheMainThreadsCallsRunOnItsTeam) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(3);
  EXPECT_EQ(team_of_a_sum(), 3);
#pragma omp parallel num_threads(2)
  EXPECT_LE(team_of_a_sum(), 2);
  std::thread([] { EXPECT_EQ(team_of_a_sum(), 1); }).join();
  omp_set_num_threads(before);
}

TEST(OpenMp, ThreadsThatASumStartsHaveTheProgramsFloatMode) {
  // A new thread has no team yet.
  std::thread([] {
    reprosum::detail::cpu::borrowed_team = reprosum::detail::cpu::main_team;
    omp_set_num_threads(3);
    const std::vector<double> x(1 << 20, 0.1);
    const double wanted = 0.1 * (1 << 20);
    std::fesetround(FE_UPWARD);
    EXPECT_EQ(reprosum::sum(x), wanted);
#pragma omp parallel
    EXPECT_EQ(reprosum::detail::add(1.0, x[0] * 1e-30), 1 + 0x1p-52);
  }).join();
}

TEST(OpenMp, AForkedChildMayUseOpenMpAfterASum) {
  const int before = omp_get_max_threads();
  omp_set_num_threads(3);
  ASSERT_EQ(team_of_a_sum(), 3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    int count = 0;
#pragma omp parallel for reduction(+ : count)
    for (int i = 0; i < 100; ++i) ++count;
    _exit(count == 100 && team_of_a_sum() == 1 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  omp_set_num_threads(before);
}

}  // namespace
}  // namespace tests
