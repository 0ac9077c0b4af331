#include "sim/plot/svg.h"

#include <fmt/core.h>

#include <vector>

#include "compiler/support/text.h"

namespace collc {

Outline& Outline::add(char command, Point point) {
  data_ += fmt::format("{}{:.1f} {:.1f}", command, point.x, point.y);
  return *this;
}

void Svg::text(Point at, std::string_view content, const Font& font) {
  body_ += fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="{}" fill="{}"{}>{}</text>)"
                       "\n",
                       at.x, at.y + 0.35 * font.size, font.anchor, font.size, font.colour,
                       font.is_bold ? R"( font-weight="bold")" : "", xml_escaped(content));
}

void Svg::path(const Outline& outline, const Paint& paint) {
  if (outline.data().empty()) return;
  body_ += fmt::format(R"(<path d="{}")", outline.data());
  end_shape(paint);
}

void Svg::box(Point corner, Point size, const Paint& paint, double rounding) {
  body_ += fmt::format(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", corner.x, corner.y,
                       size.x, size.y);
  if (rounding > 0) body_ += fmt::format(R"( rx="{:.1f}")", rounding);
  end_shape(paint);
}

void Svg::circle(Point centre, double radius, const Paint& paint) {
  body_ += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{:.1f}")", centre.x, centre.y, radius);
  end_shape(paint);
}

void Svg::end_shape(const Paint& paint) {
  body_ += fmt::format(R"( fill="{}")", paint.fill);
  if (!paint.stroke.empty())
    body_ += fmt::format(R"( stroke="{}" stroke-width="{:.3g}")", paint.stroke, paint.width);
  if (!paint.dashes.empty()) body_ += fmt::format(R"( stroke-dasharray="{}")", paint.dashes);
  if (paint.opacity < 1) body_ += fmt::format(R"( opacity="{:.2f}")", paint.opacity);
  body_ += "/>\n";
}

void Svg::begin_tooltip(std::string_view tooltip) {
  body_ += fmt::format("<g><title>{}</title>", xml_escaped(tooltip));
}

void Svg::begin_moved(Point origin) {
  body_ += fmt::format("<g transform=\"translate({:.1f} {:.1f})\">\n", origin.x, origin.y);
}

std::string Svg::finish(Point size) const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, sans-serif" stroke-linejoin="round">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="#ffffff"/>)"
      "\n{2}</svg>\n",
      size.x, size.y, body_);
}

double text_width(std::string_view text, double size) {
  double ems = 0;
  constexpr char32_t kFirstWide = 0x800;  // East Asian characters are beyond it
  for (const Character& each : characters_of(text)) ems += each.code >= kFirstWide ? 1 : 0.6;
  return ems * size;
}

std::string abridged(std::string_view text, std::size_t most) {
  std::string whole = printable(text);
  std::vector<std::size_t> starts;
  for (const Character& each : characters_of(whole)) starts.push_back(each.bytes.data() - whole.data());
  if (starts.size() <= most) return whole;
  const std::size_t tail = most / 2;
  const std::size_t head = most > 0 ? most - tail - 1 : 0;
  return whole.substr(0, starts[head]) + "…" + (tail > 0 ? whole.substr(starts[starts.size() - tail]) : "");
}

}  // namespace collc
