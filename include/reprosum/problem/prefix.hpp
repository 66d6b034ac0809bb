#pragma once

namespace reprosum {

/// An option of cumsum: which terms element i sums.
enum class prefix {
  inclusive,           ///< 0 to i
  exclusive,           ///< 0 to i - 1
  reversed,            ///< i to the last
  reversed_exclusive,  ///< i + 1 to the last
};

namespace detail {

inline prefix prefix_of(bool exclusive, bool reversed) {
  if (reversed) return exclusive ? prefix::reversed_exclusive : prefix::reversed;
  return exclusive ? prefix::exclusive : prefix::inclusive;
}

inline bool is_reversed(prefix kind) {
  return kind == prefix::reversed || kind == prefix::reversed_exclusive;
}

inline bool is_exclusive(prefix kind) {
  return kind == prefix::exclusive || kind == prefix::reversed_exclusive;
}

}  // namespace detail
}  // namespace reprosum
