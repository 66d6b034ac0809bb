#pragma once

#include "../problem/layout.hpp"

namespace reprosum::detail::comm {

// A running state takes one row, and a complex result has two. Calls use(layout, row) with the
// layout of each row alone.
template <class Use>
void for_each_part(const row_layout& layout, Use use) {
  for (u64 row = 0; row < layout.rows.size; ++row) {
    use(row_layout{index_space::line(1, {}), layout.terms, layout.row_start(row)}, row);
  }
}

}  // namespace reprosum::detail::comm
