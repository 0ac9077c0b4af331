#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/support/units.h"
#include "sim/plot/pictures.h"
#include "sim/plot/svg.h"

namespace collc {

std::string draw_curves(const std::vector<Curve>& curves, const std::vector<std::int64_t>& sizes,
                        const std::vector<std::int64_t>& crossovers, std::string_view title) {
  constexpr std::array<std::string_view, 8> kColours{"#0969da", "#cf222e", "#1a7f37", "#bf8700",
                                                     "#8250df", "#1b9aaa", "#bf3989", "#57606a"};
  constexpr std::string_view kGrid = "#e1e4e8";
  constexpr double kLeft = 66;
  constexpr double kTop = 56;
  constexpr double kWidth = 620;
  constexpr double kHeight = 360;
  const auto decade_of = [](double seconds) { return std::log10(std::max(seconds, 1e-9)); };
  double low = kUnlimited;
  double high = -kUnlimited;
  std::size_t longest_name = 0;
  for (const Curve& curve : curves) {
    low = std::min(low, std::floor(decade_of(std::ranges::min(curve.seconds))));
    high = std::max({high, low + 1, std::ceil(decade_of(std::ranges::max(curve.seconds)))});
    longest_name = std::max(longest_name, curve.name.size());
  }
  const double first = std::log2(sizes.front());
  const double octaves = std::max(1.0, std::log2(sizes.back()) - first);
  const auto x = [&](std::int64_t size) { return kLeft + (std::log2(size) - first) / octaves * kWidth; };
  const auto y = [&](double seconds) { return kTop + (high - decade_of(seconds)) / (high - low) * kHeight; };

  Svg svg(kLeft + kWidth + 70 + 6.5 * static_cast<double>(longest_name),
          kTop + std::max(kHeight + 50, 20.0 * static_cast<double>(curves.size())));
  svg.text(kLeft, 22, title, "start", 14);
  for (int decade = static_cast<int>(low); decade <= high; ++decade) {
    const double seconds = std::pow(10, decade);
    svg.line(kLeft, y(seconds), kLeft + kWidth, y(seconds), kGrid);
    svg.text(kLeft - 8, y(seconds) + 4, format_time(seconds * (1 + 1e-9)), "end");
  }
  for (std::size_t i = 0; i < sizes.size(); i += sizes.size() / 11 + 1) {
    svg.line(x(sizes[i]), kTop, x(sizes[i]), kTop + kHeight, kGrid);
    svg.text(x(sizes[i]), kTop + kHeight + 18, format_size(static_cast<double>(sizes[i])), "middle");
  }
  svg.text(kLeft + kWidth / 2, kTop + kHeight + 40,
           crossovers.empty() ? "size" : "size (dashed: where the fastest changes)", "middle");
  for (std::size_t i = 0; i < crossovers.size(); ++i) {
    svg.line(x(crossovers[i]), kTop, x(crossovers[i]), kTop + kHeight, "#57606a", 1, true);
    svg.text(x(crossovers[i]), kTop - (i % 2 == 0 ? 5 : 18), format_size(static_cast<double>(crossovers[i])),
             "middle", 11);
  }
  for (std::size_t c = 0; c < curves.size(); ++c) {
    const std::string_view colour = kColours[c % kColours.size()];
    const bool dashed = c >= kColours.size();
    const std::vector<double>& seconds = curves[c].seconds;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (i > 0)
        svg.line(x(sizes[i - 1]), y(seconds[i - 1]), x(sizes[i]), y(seconds[i]), colour, 1.8, dashed);
      svg.dot(x(sizes[i]), y(seconds[i]), colour);
    }
    const double row = kTop + 8 + 20 * static_cast<double>(c);
    svg.line(kLeft + kWidth + 18, row, kLeft + kWidth + 40, row, colour, 2.5, dashed);
    svg.text(kLeft + kWidth + 46, row + 4, curves[c].name);
  }
  return svg.finish();
}

}  // namespace collc
