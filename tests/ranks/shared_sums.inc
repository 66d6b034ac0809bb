// The tests of mpi::shared_sums. Every rank knows all contributions, and takes its own.

// The last message that this rank sent to each other, counted through MPI's profiling interface.
std::map<int, int> sent_words;

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int to, int tag,
                         MPI_Comm comm, MPI_Request* request) {
  sent_words[to] = count;
  return PMPI_Isend(data, count, type, to, tag, comm, request);
}

class SharedSums : public Fields {
 protected:
  using ids = std::vector<std::int64_t>;

  // Far apart, and of both signs. With `is_skewed`, some have very many contributions.
  ids any_ids(std::size_t n, std::size_t distinct, bool is_skewed = false) {
    ids all(n);
    for (std::int64_t& id : all) {
      const u64 number =
          source.below(is_skewed ? 1 + source.below(1 + source.below(distinct)) : distinct);
      id = static_cast<std::int64_t>(number * 0xA24BAED4963EE407);
    }
    return all;
  }

  // The totals of `wanted`, where each contribution has `components` values side by side.
  static array totals_of(const ids& wanted, const ids& all, const array& values,
                         std::size_t components) {
    std::map<std::pair<std::int64_t, std::size_t>, reference> sums;
    for (std::size_t i = 0; i < values.size(); ++i) {
      sums.try_emplace({all[i / components], i % components}, exactly(values.type()))
          .first->second.add(values[i]);
    }
    std::map<std::pair<std::int64_t, std::size_t>, u64> bits;
    for (const auto& [key, sum] : sums) bits[key] = sum.value();
    array totals(values.type(), wanted.size() * components);
    for (std::size_t i = 0; i < totals.size(); ++i)
      totals.set(i, bits.at({wanted[i / components], i % components}));
    return totals;
  }

  static ids part_of(const ids& all, range own) {
    return {all.begin() + static_cast<std::ptrdiff_t>(own.begin),
            all.begin() + static_cast<std::ptrdiff_t>(own.end)};
  }

  // A line of nodes, of which each rank has `length` and shares the ends.
  static ids stretch(std::int64_t length) {
    ids own(static_cast<std::size_t>(length));
    std::iota(own.begin(), own.end(), (length - 1) * world_rank);
    return own;
  }

  template <class T>
  void check_any_values(engine::shared_sums& plan, const ids& all, range own) {
    const format type = format_of<T>();
    for (const term_maker make :
         {&term_source::ordinary, &term_source::anything, &term_source::anywhere}) {
      const std::size_t components = 1 + source.below(3);
      array values = (source.*make)(type, all.size() * components);
      const u64 specials[] = {type.infinity(), type.infinity() | type.sign(), ~u64{0}};
      for (std::size_t i = 0; make == &term_source::anything && i < values.size() / 100; ++i)
        values.set(source.below(values.size()), specials[source.below(3)]);
      std::vector<T> x = values_of<T>(values.slice(own.begin * components, own.end * components));
      std::vector<T> by_node(plan.node_ids().size() * components);
      plan.sum_by_node(x, by_node, components);
      EXPECT_TRUE(
          same_bits(array_of(by_node), totals_of(plan.node_ids(), all, values, components)));
      plan.sum(x, x, components);
      EXPECT_TRUE(same_bits(array_of(x), totals_of(part_of(all, own), all, values, components)));
    }
  }
};

TEST_F(SharedSums, GiveTheTrueTotalsForAnyShares) {
  const reprosum::isa sets[] = {reprosum::isa::best, reprosum::isa::portable, reprosum::isa::avx2};
  const struct {
    std::size_t n;
    std::size_t distinct;
  } sizes[] = {{0, 1}, {1, 1}, {9, 3}, {300, 1000}, {900, 150}, {2500, 1}, {3000, 30}};
  std::size_t turn = 0;
  for (const auto& size : sizes) {
    const ids all = any_ids(size.n, size.distinct, size.n > 500);
    const range own = own_share(size.n);
    const reprosum::isa set = sets[turn++ % 3];
    engine::shared_sums plan(
        world(), part_of(all, own),
        reprosum::on_cpu(2, is_supported(set) ? set : reprosum::isa::best, {100}));
    check_any_values<double>(plan, all, own);
    check_any_values<float>(plan, all, own);
  }
}

// Two doubles cannot hold 1, 2^-53 and a far smaller term, which alone breaks the tie. There are
// enough terms for the loop to prefetch them.
TEST_F(SharedSums, TheSmallestTermBreaksATieInAnyOrder) {
  ids own;
  std::vector<double> x;
  std::vector<double> wanted;
  std::array<std::size_t, 3> order{0, 1, 2};
  for (std::int64_t node = 0; node < 24'000; ++node) {
    const double sign = node / 6 % 2 == 0 ? 1 : -1;
    const double smallest = node / 12 % 2 == 0 ? 1e-200 : -1e-200;
    for (const std::size_t i : order) x.push_back(sign * std::array{1.0, 0x1p-53, smallest}[i]);
    own.insert(own.end(), 3, node * world_size + world_rank);
    wanted.push_back(sign * (smallest > 0 ? 1 + 0x1p-52 : 1));
    std::next_permutation(order.begin(), order.end());
  }
  for (const reprosum::isa set : {reprosum::isa::best, reprosum::isa::portable}) {
    std::vector<double> totals(wanted.size());
    engine::shared_sums(world(), own, reprosum::on_cpu(1, set)).sum_by_node(x, totals);
    EXPECT_TRUE(same_bits(array_of(totals), array_of(wanted)));
  }
}

TEST_F(SharedSums, EachIdHasOneOwnerAndSharedNodesComeLast) {
  const ids all = any_ids(600, 400);
  const range own = own_share(all.size());
  const engine::shared_sums plan(world(), all.data() + own.begin, own.end - own.begin);
  for (std::size_t i = own.begin; i < own.end; ++i) {
    const std::uint32_t node = plan.nodes()[i - own.begin];
    const auto begin = all.begin() + static_cast<std::ptrdiff_t>(own.begin);
    const auto end = all.begin() + static_cast<std::ptrdiff_t>(own.end);
    const bool is_lower = std::find(all.begin(), begin, all[i]) != begin;
    const bool is_higher = std::find(end, all.end(), all[i]) != all.end();
    EXPECT_EQ(plan.node_ids()[node], all[i]);
    EXPECT_EQ(node < plan.interior_nodes(), !is_lower && !is_higher);
    EXPECT_EQ(node < plan.owned_nodes(), !is_lower);
  }
  EXPECT_EQ(plan.node_ids().size(),
            std::set<std::int64_t>(plan.node_ids().begin(), plan.node_ids().end()).size());
}

TEST_F(SharedSums, OnlyNeighboursGetTwoWordsForANodeUnlessItsSumIsWide) {
  ids own = stretch(50);
  own.insert(own.end(), 1000, own.back());
  engine::shared_sums plan(world(), own);
  std::vector<double> x(own.size(), 0.1);
  std::vector<double> out(own.size());
  std::map<int, int> wanted;
  if (world_rank > 0) wanted[world_rank - 1] = 2;
  if (!is_last_rank()) wanted[world_rank + 1] = 2;
  sent_words.clear();
  plan.sum(x, out);
  EXPECT_EQ(sent_words, wanted);

  // No two doubles hold this part, and only its smallest term breaks the total's tie.
  std::fill(x.begin(), x.end(), 0);
  std::copy_n(std::array{1e300, 1.0, 0x1p-53, 1e-300}.begin(), 4, x.begin() + 50);
  x[0] = -1e300;
  plan.sum(x, out);
  if (is_last_rank()) return;
  EXPECT_GT(sent_words[world_rank + 1], 60);
  EXPECT_EQ(out.back(), 1 + 0x1p-52);
}

TEST_F(SharedSums, TheInteriorIsReadAtTheEndAndPlansOverlap) {
  const ids own = stretch(5);
  engine::shared_sums first(world(), own);
  engine::shared_sums second(world(), own);
  std::vector<double> x(5, 1);
  const std::vector<float> y(5, 3);
  first.begin(x);
  second.begin(y);
  for (std::size_t i = 0; i < 5; ++i) x[i] = first.nodes()[i] < first.interior_nodes() ? 7 : NAN;
  std::vector<float> of_y(5);
  second.end(of_y);
  first.end(x);
  EXPECT_EQ(x, (std::vector<double>{world_rank > 0 ? 2. : 7., 7, 7, 7, is_last_rank() ? 7. : 2.}));
  EXPECT_EQ(of_y[0], world_rank > 0 ? 6 : 3);
}

TEST_F(SharedSums, ComponentsMayLieAnyWay) {
  using reprosum::array_view;
  engine::shared_sums plan(world(), std::array{7, -1, 7});
  const double ranks = world_size;
  const std::vector<double> by_component{1, 2, 3, 10, 20, 30};
  std::vector<double> out(6);
  plan.sum(array_view(by_component.data(), {3, 2}, {1, 3}), array_view(&out[4], {3, 2}, {-2, 1}));
  EXPECT_EQ(out,
            (std::vector{4 * ranks, 40 * ranks, 2 * ranks, 20 * ranks, 4 * ranks, 40 * ranks}));
  const std::vector<std::complex<double>> z{{1, 10}, {2, 20}, {3, 30}};
  std::vector<std::complex<double>> totals(2);
  plan.sum_by_node(z, totals);
  EXPECT_EQ(totals,
            (std::vector<std::complex<double>>{{4 * ranks, 40 * ranks}, {2 * ranks, 20 * ranks}}));
}

template <class Values>
using begins = decltype(std::declval<engine::shared_sums&>().begin(std::declval<Values>()));
template <class Values>
constexpr bool can_begin = reprosum::detail::ranges::is_detected<begins, Values>;

// The end reads the values, and by then a temporary's are gone.
static_assert(!can_begin<std::vector<double>> && can_begin<std::vector<double>&>);
static_assert(!can_begin<std::array<double, 3>> && can_begin<const std::array<double, 3>&>);
static_assert(can_begin<reprosum::array_view<double>>);

TEST_F(SharedSums, BadInputOnOneRankFailsOnAllAndWritesNothing) {
  using refusal = std::invalid_argument;
  const ids own = stretch(4);
  EXPECT_TRUE(fails_everywhere<refusal>("ids pointer is null", [&] {
    engine::shared_sums(world(), is_last_rank() ? nullptr : own.data(), 4);
  }));
  EXPECT_TRUE(fails_everywhere<std::length_error>("shared sums take up to 2^31", [&] {
    engine::shared_sums(world(), own.data(), is_last_rank() ? u64{1} << 40 : 4);
  }));
  engine::shared_sums plan(world(), own);
  const std::vector<double> x(8, 1);
  std::vector<double> out(8, 5);
  const auto view = [](auto* data, int rows, int step = 1) {
    return reprosum::array_view(data, rows, step);
  };
  const int rows = is_last_rank() ? 3 : 4;
  EXPECT_TRUE(fails_everywhere<refusal>("each of the plan's 4 contributions, not 3", [&] {
    plan.sum(view(x.data(), rows), view(out.data(), 4));
  }));
  EXPECT_TRUE(fails_everywhere<refusal>("each of the plan's 4 nodes, not 3", [&] {
    plan.sum_by_node(view(x.data(), 4), view(out.data(), rows));
  }));
  EXPECT_TRUE(fails_everywhere<refusal>("make its elements overlap", [&] {
    plan.sum(view(x.data(), 4), view(out.data(), 4, rows - 3));
  }));
  EXPECT_TRUE(fails_everywhere<refusal>("not rows of 3 components",
                                        [&] { plan.sum(x, out, is_last_rank() ? 3 : 2); }));
  EXPECT_TRUE(fails_everywhere<refusal>("no shared sum has begun", [&] {
    if (!is_last_rank()) plan.begin(x, 2);
    plan.end(out);
  }));
  EXPECT_TRUE(fails_everywhere<refusal>("has begun already", [&] {
    plan.begin(x, 2);
    if (is_last_rank()) plan.begin(x, 2);
    plan.end(out);
  }));
  std::vector<float> floats(8, 5);
  EXPECT_TRUE(fails_everywhere<refusal>("the type and the components of the values", [&] {
    is_last_rank() ? plan.sum(x, floats, 2) : plan.sum(x, out, 2);
  }));
  if (world_size > 1) {
    EXPECT_TRUE(throws<refusal>("disagree on the count of components", [&] {
      is_last_rank() ? plan.sum(view(x.data(), 4), view(out.data(), 4)) : plan.sum(x, out, 2);
    }));
    EXPECT_TRUE(throws<refusal>("disagree on the type", [&] {
      is_last_rank() ? plan.sum(floats, floats, 2) : plan.sum(x, out, 2);
    }));
  }
  EXPECT_EQ(out, std::vector<double>(8, 5));
  EXPECT_EQ(floats, std::vector<float>(8, 5));
  // No message of those calls is left over.
  plan.sum(x, out, 2);
  EXPECT_EQ(out[1], world_rank > 0 ? 2 : 1);
}
