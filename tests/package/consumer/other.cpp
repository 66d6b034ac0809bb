#include <vector>

#include <reprosum/reprosum.hpp>

double sum_in_other_file(const std::vector<double>& values) { return reprosum::sum(values); }
