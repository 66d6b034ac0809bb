// The row kernels on the CPU. One thread does a row, and keeps its items between the passes.
#include <vector>

#include "cpu_blocks.hpp"
#include "rows.hpp"

namespace reprosum::layers::cpu {
namespace {

static_assert(block_size <= fixed_point::most_counts);

// The second pass runs on to the end of a vector, as single terms would take most of a short row's
// time.
template <class Integer>
REPROSUM_FUNCTION Integer padded(Integer count) {
  return (count + 15) & ~Integer{15};
}

// The passes take the row by value, so that the compiler knows that no store changes it.
template <class Row>
struct row_loop {
  REPROSUM_FUNCTION static item item_at(two<float*> items, int i) {
    return {items.first[i], Row::kept == 2 ? items.second[i] : 0};
  }

  REPROSUM_FUNCTION static void keep(two<float*> items, int i, item it) {
    items.first[i] = it.first;
    if constexpr (Row::kept == 2) items.second[i] = it.second;
  }

  REPROSUM_FUNCTION static two<i32> read(const Row row, const float* const* inputs, int count,
                                         two<float*> items, two<i32> largest) {
    const float* a = inputs[0];
    const float* b = inputs[min(1, Row::early_inputs - 1)];
    const float* c = inputs[Row::early_inputs - 1];
    i32 first = largest.first;
    i32 second = largest.second;
    REPROSUM_INDEPENDENT
    for (int i = 0; i < count; ++i) {
      const item it = row.read(a[i], b[i], c[i]);
      keep(items, i, it);
      first = max(first, row.keys(it).first);
      if constexpr (Row::sums == 2) second = max(second, row.keys(it).second);
    }
    return {first, second};
  }

  REPROSUM_FUNCTION static void add(const Row row, int count, two<float*> items,
                                    two<i128>& totals) {
    u64 first = 0;
    u64 second = 0;
    REPROSUM_INDEPENDENT
    for (int i = 0, end = padded(count); i < end; ++i) {
      item it = item_at(items, i);
      const two<u64> counts = row.count(it);
      if constexpr (Row::count_changes_item) keep(items, i, it);
      const auto is_shown = static_cast<u64>(i64{(i - count) >> 31});
      first += counts.first & is_shown;
      second += counts.second & is_shown;
    }
    totals.first += static_cast<i64>(first);
    totals.second += static_cast<i64>(second);
  }

  REPROSUM_FUNCTION static void write(const Row row, const float* const* inputs, int count,
                                      two<float*> items, float* out) {
    const float* a = Row::late_inputs == 0 ? items.first : inputs[Row::early_inputs];
    const float* b = Row::late_inputs == 0 ? items.first : inputs[Row::early_inputs + 1];
    REPROSUM_INDEPENDENT
    for (int i = 0; i < count; ++i) out[i] = canonical(row.result(item_at(items, i), a[i], b[i]));
  }

  REPROSUM_FUNCTION static void run(const typename Row::call& call, i64 index, i64 columns,
                                    blocks& view, float* scratch) {
    Row row(call, index, columns);
    const auto items_from = [&](i64 column) REPROSUM_LAMBDA {
      return two<float*>{scratch + column, scratch + (Row::kept - 1) * padded(columns) + column};
    };
    const auto block_from = [](i64 column, i64 end) REPROSUM_LAMBDA {
      return static_cast<int>(clamped<i64>(end - column, 0, block_size));
    };
    const i64 visible = row.visible();

    two<i32> largest{lowest_key, lowest_key};
    for (i64 column = 0; column < visible; column += block_size) {
      const int count = block_from(column, visible);
      view.move_to(index, column, count);
      largest = read(row, view.read(0, Row::early_inputs), count, items_from(column), largest);
    }
    row.set_largest(largest);

    two<i128> totals{0, 0};
    for (i64 column = 0; column < visible; column += block_size)
      add(row, block_from(column, visible), items_from(column), totals);
    row.set_totals(totals);

    for (i64 column = 0; column < columns; column += block_size) {
      const int count = block_from(column, columns);
      const int shown = block_from(column, visible);
      view.move_to(index, column, count);
      float* out = view.results();
      write(row, view.read(Row::early_inputs, Row::early_inputs + Row::late_inputs), shown,
            items_from(column), out);
      std::fill(out + shown, out + count, canonical(row.hidden_result()));
      view.write();
    }
    row.finish();
  }
};

}  // namespace

void transform_rows(const on_cpu& where, const row_call& call, const layout& all) {
  with_row_class(call, [&](auto row_class, const auto& own_call) {
    using Row = typename decltype(row_class)::type;
    const auto loop = compiled<row_loop<Row>>::for_set(where.instruction_set());
    share(where, all.rows, all.columns(), [&](task_queue& tasks) {
      blocks view(all, where.instruction_set());
      std::vector<float> scratch(static_cast<std::size_t>(Row::kept * padded(all.columns())));
      tasks.for_each([&](u64 row) {
        loop(own_call, static_cast<i64>(row), all.columns(), view, scratch.data());
      });
    });
  });
}

}  // namespace reprosum::layers::cpu
