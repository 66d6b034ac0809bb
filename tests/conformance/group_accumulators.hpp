// The tests of reduce_over_group and inclusive_scan_over_group, for any back end.
#pragma once

#include "../support/checks.hpp"
#include "../support/reference.hpp"
#include "../support/terms.hpp"
#include "group_contract.hpp"

namespace tests {

// launch(own, totals, prefixes, shape) runs one group, with each array indexed by linear id.
template <class Method, class Launch>
void check_group_accumulators(const memory& device_memory, std::vector<group_shape> shapes,
                              Launch launch) {
  using accumulator = reprosum::accumulator<Method>;
  using T = typename accumulator::value_type;
  const method how = method_of<T, Method>();
  const auto run = [&](const std::vector<accumulator>& own, group_shape shape) {
    const std::size_t bytes = own.size() * sizeof(accumulator);
    const buffer in(device_memory, own.data(), bytes, 1);
    const buffer totals(device_memory, own.data(), bytes, 1);
    const buffer prefixes(device_memory, own.data(), bytes, 1);
    launch(in.get<accumulator>(), totals.get<accumulator>(), prefixes.get<accumulator>(), shape);
    std::pair found{own, own};
    totals.read(found.first.data());
    prefixes.read(found.second.data());
    return found;
  };

  term_source source;
  for (const group_shape shape : shapes) {
    SCOPED_TRACE(testing::Message()
                 << how << ", " << shape.x << " x " << shape.y << " x " << shape.z);
    const auto size = static_cast<std::size_t>(shape.size());
    for (int round = 0; round < 5; ++round) {
      array terms =
          round == 0 ? source.rising(how.terms, 3 * size) : source.anything(how.terms, 3 * size);
      if (round >= 3) terms.set(source.below(3 * size), how.terms.infinity());
      if (round == 4) terms.set(source.below(3 * size), how.terms.infinity() | how.terms.sign());
      const auto values = values_of<T>(terms);
      std::vector<accumulator> own(size);
      for (std::size_t i = 0; i < values.size(); ++i) own[i / 3] += values[i];

      const auto [totals, prefixes] = run(own, shape);
      const byte_string total = reference(how, terms).to_bytes();
      reference so_far(how);
      for (std::size_t i = 0; i < size; ++i) {
        so_far.add(terms.slice(3 * i, 3 * i + 3));
        ASSERT_EQ(prefixes[i].to_bytes(), so_far.to_bytes()) << "round " << round << ", item " << i;
        ASSERT_EQ(totals[i].to_bytes(), total) << "round " << round << ", item " << i;
      }
    }
  }

  // Two of these fit, and three do not.
  reference half(how, array(how.terms, std::vector<double>{-3}));
  half.repeat(Method::capacity / 2);
  const auto [totals, prefixes] =
      run(std::vector(8, accumulator::from_bytes(half.to_bytes())), {8});
  half.repeat(2);
  EXPECT_EQ(prefixes[1].to_bytes(), half.to_bytes());
  for (const accumulator& overfull :
       {prefixes[2], prefixes[3], prefixes[4], prefixes[7], totals[0]}) {
    EXPECT_TRUE(throws<std::length_error>("capacity", [&] { (void)overfull.value(); }));
  }
}

}  // namespace tests
