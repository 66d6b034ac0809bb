// Calls worked out by the reference, one element at a time.
#include <algorithm>

#include "../support/reference.hpp"
#include "call.hpp"

namespace tests {
namespace {

using index_list = std::vector<i64>;

template <class Visit>
void for_each_index(const index_list& shape, Visit visit) {
  if (std::count(shape.begin(), shape.end(), 0) != 0) return;
  for (index_list index(shape.size());;) {
    visit(index);
    std::size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

std::size_t place_of(const strided_array& it, const index_list& index, std::size_t parts) {
  i64 place = it.origin;
  for (std::size_t axis = 0; axis < index.size(); ++axis) place += index[axis] * it.strides[axis];
  return static_cast<std::size_t>(place) * parts;
}

void append(std::vector<double>& values, const array& numbers, std::size_t place,
            std::size_t parts) {
  for (std::size_t i = 0; i < parts; ++i)
    values.push_back(numbers.type().decode(numbers[place + i]));
}

void store(array& out, std::size_t place, const std::vector<u64>& parts) {
  for (const u64 part : parts) out.set(place++, part);
}

// The shape with 1 for the axes that are summed, or for those that are not.
index_list shape_of(const call& it, bool of_summed) {
  index_list shape = it.x.shape;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const bool is_summed = std::count(it.axes.begin(), it.axes.end(), axis) != 0;
    if (is_summed != of_summed) shape[axis] = 1;
  }
  return shape;
}

void reduce_row(const call& it, const index_list& row, array& out) {
  const question& asked = it.asked;
  std::vector<double> x;
  std::vector<double> y;
  index_list index = row;
  for_each_index(shape_of(it, true), [&](const index_list& within) {
    for (std::size_t i = 0; i < row.size(); ++i) index[i] = row[i] + within[i];
    append(x, it.x.numbers, place_of(it.x, index, asked.parts), asked.parts);
    if (it.y.numbers.size() != 0)
      append(y, it.y.numbers, place_of(it.y, index, asked.parts), asked.parts);
  });
  for (std::size_t i = 0; i < x.size() && it.what != family::statistic; ++i) {
    const double factor = it.what == family::transform ? 3 : y[i];
    x[i] = asked.how.terms.decode(asked.how.terms.encode(x[i] * factor));
  }
  index_list out_index;
  for (std::size_t axis = 0; axis < row.size(); ++axis) {
    const bool is_summed = std::count(it.axes.begin(), it.axes.end(), axis) != 0;
    if (!is_summed || it.out.shape.size() == row.size()) out_index.push_back(row[axis]);
  }
  store(out, place_of(it.out, out_index, asked.result_parts()), asked.answer(x, y));
}

void scan_row(const call& it, const index_list& row, array& out) {
  index_list index = row;
  const auto axis = static_cast<std::size_t>(it.axes[0]);
  const i64 n = it.x.shape[axis];
  const std::size_t parts = it.asked.parts;
  for (std::size_t part = 0; part < parts; ++part) {
    reference sum(it.asked.how);
    for (i64 i = 0; i < n; ++i) {
      index[axis] = it.reversed ? n - 1 - i : i;
      const u64 term = it.x.numbers[place_of(it.x, index, parts) + part];
      if (!it.exclusive) sum.add(term);
      out.set(place_of(it.out, index, parts) + part, sum.value(it.asked.out));
      if (it.exclusive) sum.add(term);
    }
  }
}

outcome indexed_sums(const call& it) {
  outcome result{it.out.numbers};
  const std::size_t parts = it.asked.parts;
  const i64 n = it.x.shape[0];
  const i64 results = it.out.shape[0];
  const bool by_key = it.what == family::group_sum;
  std::vector<std::vector<double>> members(static_cast<std::size_t>(results));
  for (std::size_t i = 0; i < it.indices.size(); ++i) {
    const i64 index = it.indices[i];
    const i64 lowest = by_key || i == 0 ? 0 : it.indices[i - 1];
    if (index < lowest || index > (by_key ? results - 1 : n)) return {result.out, i};
    if (by_key) append(members[static_cast<std::size_t>(index)], it.x.numbers, i * parts, parts);
    for (i64 at = lowest; !by_key && i != 0 && at < index; ++at) {
      append(members[i - 1], it.x.numbers, static_cast<std::size_t>(at) * parts, parts);
    }
  }
  for (std::size_t i = 0; i < members.size(); ++i)
    store(result.out, i * parts, it.asked.answer(members[i]));
  return result;
}

}  // namespace

outcome expected(const call& it) {
  if (it.what >= family::segment_sum) return indexed_sums(it);
  outcome result{it.out.numbers};
  for_each_index(shape_of(it, false), [&](const index_list& row) {
    (it.what == family::cumsum ? scan_row : reduce_row)(it, row, result.out);
  });
  return result;
}

}  // namespace tests
