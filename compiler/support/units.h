// Sizes, rates and times as people type them. The parsers throw UsageError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace collc {

/// Bytes. `64K`, `1MiB` and `2gb` are all binary.
std::int64_t parse_size(std::string_view text);
/// Bytes a second. Decimal, and the unit is required: `100Gbit`, `12.5GB/s`. From 1 bit/s to 1e21 B/s.
double parse_rate(std::string_view text);
/// Seconds. The unit is required: `2us`. At most a million.
double parse_time(std::string_view text);
/// A time with a unit, or a bare number of seconds.
double parse_seconds(std::string_view text);

/// "8 B", "1.5 KiB", "64 MiB".
std::string format_size(double bytes);
/// "2.5 GB/s", "125 MB/s".
std::string format_rate(double bytes_a_second);
/// "850 ns", "12.3 us".
std::string format_time(double seconds);

}  // namespace collc
